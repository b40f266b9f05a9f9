--- Finds, copies, exports and deletes sessions.
local async = require('threadls.async')
local chats = require('threadls.chats')
local client = require('threadls.client')
local line = require('threadls.draw.line')
local panel = require('threadls.panel')
local sessions = require('threadls.sessions')
local text = require('threadls.text')
local ui = require('threadls.ui')

local M = {}

--- Has the user pick from what a command lists, a page at a time.
--- @async
--- @param command 'list'|'search'
--- @param args table
--- @param format fun(item: table): string
--- @return table
local function pick(command, args, format)
  local more, items = {}, {}
  while true do
    local page = client.call(command, args)
    vim.list_extend(items, page.sessions or page.hits)
    if page.notice then
      ui.info(page.notice)
    end
    local prompt = page.hits and 'Search hits' or 'Sessions'
    prompt = prompt .. (page.incomplete and ' (history is still being indexed)' or '')
    if not items[1] then
      async.abort(
        prompt:lower():gsub('^[%a ]*%a', 'no %0') .. (args.all and '' or ' here; :Threadls! looks everywhere')
      )
    end
    local choices = vim.list_extend(vim.list_slice(items), { page.nextCursor and more })
    local choice = ui.select(prompt, choices, function(item)
      return item == more and 'More…' or format(item)
    end)
    if choice ~= more then
      return choice
    end
    args.cursor = page.nextCursor
  end
end

--- @param all? boolean
--- @param args table
--- @return table
local function scoped(all, args)
  return vim.tbl_extend('error', args, all and { all = true } or { cwd = vim.fn.getcwd() })
end

--- @async
--- @param request threadls.Request
function M.sessions(request)
  local session = request.text and client.call('get', { sessionId = request.text }).session
    or pick('list', scoped(request.bang, {}), function(each)
      local title = each.title ~= '' and text.fit(each.title, 60) or 'Untitled'
      local folder = request.bang and text.fit(vim.fs.basename(each.cwd))
      local actor = sessions.actor(each)
      local facts = text.facts(each.status ~= 'idle' and each.status, actor, folder, text.ago(each.updatedAt))
      return ('%s  (%s)'):format(title, facts)
    end)
  chats.show(chats.get(session.id), 'input')
end

--- @async
--- @param request threadls.Request
function M.search(request)
  local query = request.text or ui.input('Search sessions: ')
  local hit = pick('search', scoped(request.bang, { query = query, limit = 50 }), function(each)
    local facts = text.facts(text.fit(each.title, 30), each.agent, text.ago(each.at))
    return ('%s  (%s)'):format(text.fit(each.excerpt, 100), facts)
  end)
  local chat = chats.show(chats.get(hit.sessionId), 'chat')
  if chat.session and chat.session.epoch == hit.epoch then
    chat:reveal(hit.seq)
  end
end

--- In the chat window, the copy ends with the turn under the cursor.
--- @async
--- @param chat threadls.Chat
function M.fork(chat)
  local _, block
  if vim.api.nvim_get_current_buf() == chat.view.buf then
    _, block = chat.view:at(vim.fn.line('.'))
  end
  local session = chat:call('fork', { atSeq = block and math.floor(block.seq) }).session
  chats.show(chats.get(session.id), 'input')
end

local extensions = { markdown = 'md', html = 'html', json = 'json' }

M.formats = { 'markdown', 'html', 'json', 'codex', 'claude', 'pi' }

--- @async
--- @param chat threadls.Chat
--- @param request threadls.Request
function M.export(chat, request)
  local id = chat:call('get').session.id
  local target = request.text or ui.select('Export as', M.formats)
  local args = { overwrite = request.bang or nil }
  if not vim.list_contains(M.formats, target) then
    args.path = target
  elseif extensions[target] then
    local default = ('session-%s.%s'):format(id:sub(-8), extensions[target])
    args.format, args.path = target, ui.input('Export to: ', { default = default, completion = 'file' })
  else
    args.format = target
  end
  args.path = args.path and vim.fs.abspath(args.path)
  if args.path and not request.bang and vim.uv.fs_stat(args.path) then
    async.abort('that file exists; :Threadls! export replaces it')
  end
  local result = chat:call('export', args)
  if result.resumeCommand then
    ui.info(('%s Continue with: %s'):format(result.summary, result.resumeCommand))
  else
    local redacted = result.redacted > 0 and (', with %s hidden'):format(text.count(result.redacted, 'secret')) or ''
    ui.info('exported to ' .. vim.fn.fnamemodify(result.path, ':~:.') .. redacted)
  end
end

--- @async
--- @param chat threadls.Chat
function M.delete(chat)
  local title = chat:call('get').session.title
  panel.confirm(chat, 'Delete this session?', line.split(text.fit(title)), 'delete')
  chat:call('delete')
  chats.close(chat)
end

return M
