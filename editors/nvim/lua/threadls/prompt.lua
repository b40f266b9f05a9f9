--- Sends what the user has written. A prompt that fails goes back into the input.
local async = require('threadls.async')
local chats = require('threadls.chats')
local client = require('threadls.client')
local panel = require('threadls.panel')
local sessions = require('threadls.sessions')
local ui = require('threadls.ui')

local M = {}

--- Gives a new chat its session.
--- @async
--- @param chat threadls.Chat
--- @return threadls.Error?
local function start(chat)
  if chat.starting then
    return { message = 'the session is still starting; send this again in a moment' }
  end
  chat.starting = true
  local result, err = client.try('start', vim.tbl_extend('error', chat.settings, { cwd = chat:cwd() }))
  chat.starting = false
  if result then
    chat.id = result.session.id
    sessions.update(result.session)
  end
  return err or chat:load()
end

--- @async
--- @param chat threadls.Chat
--- @param command 'prompt'|'steer'
--- @param content string
local function deliver(chat, command, content)
  panel.follow()
  local result
  local err = not chat.id and start(chat) or nil
  if not err then
    result, err = client.try(command, { sessionId = chat.id, text = content, mentions = command == 'prompt' or nil })
  end
  if err then
    if vim.api.nvim_buf_is_loaded(chat.input.buf) then
      chat.input:prepend(content)
    end
    async.abort(err.message)
  elseif command == 'prompt' and result.sessionId ~= chat.id then
    ui.warn(result.notice)
    chats.show(chats.get(result.sessionId))
  end
end

--- Sends text to the current chat, and leaves its input alone.
--- @async
--- @param content string
--- @param command? 'prompt'|'steer'
function M.send(content, command)
  deliver(chats.open(), command or 'prompt', content)
end

--- Sends a chat's input.
--- @async
--- @param chat threadls.Chat
--- @param command? 'prompt'|'steer'
function M.submit(chat, command)
  local content = vim.trim(chat.input:text())
  if content ~= '' then
    chat.input:set('')
    deliver(chat, command or 'prompt', content)
  end
end

--- Adds text to the current chat's input, for the user to go on typing.
--- @async
--- @param content string
function M.compose(content)
  local chat = chats.open()
  chat.input:append(content:find('%s$') and content or content .. (content:find('\n') and '\n' or ' '))
  panel.show(chat, 'insert')
end

--- Takes a prompt out of the queue, and puts it into the input.
--- @async
--- @param chat threadls.Chat
--- @param turn_id string
function M.withdraw(chat, turn_id)
  local queued = vim.iter(chat.session.queue):find(function(each)
    return each.turnId == turn_id
  end)
  local page = queued and chat:call('history', { afterSeq = queued.seq - 1, limit = 1 })
  chat:call('withdraw', { turnId = turn_id })
  if page then
    local data = page.events[1].data
    chat.input:append(data.blob and chat:read(data.blob) or data.prompt)
  end
end

return M
