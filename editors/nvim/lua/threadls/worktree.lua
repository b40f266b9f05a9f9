--- Sessions in a git worktree of their own.
local async = require('threadls.async')
local chats = require('threadls.chats')
local client = require('threadls.client')
local line = require('threadls.draw.line')
local panel = require('threadls.panel')
local rewind = require('threadls.rewind')
local sessions = require('threadls.sessions')
local ui = require('threadls.ui')

local M = {}

--- @type table<string, async fun(rest?: string)>
local verbs = {}

--- @async
function verbs.new(agent)
  local settings = (chats.find(nil) or {}).settings or {}
  settings = agent and { agent = agent, mode = settings.mode } or settings
  local args = vim.tbl_extend('error', settings, { cwd = vim.fn.getcwd(), worktree = true })
  chats.show(chats.get(client.call('start', args).session.id), 'insert')
end

--- @async
function verbs.fork()
  chats.show(chats.get(chats.open():call('fork', { worktree = true }).session.id), 'input')
end

--- @async
function verbs.apply(files)
  local include = vim.tbl_map(function(path)
    return (path:gsub('\\ ', ' '))
  end, vim.fn.split(files or '', [[\\\@<! \+]]))
  rewind.carry_out(chats.open(), 'applyWorktree', { include = include })
end

--- @async
function verbs.discard()
  local chat = chats.open()
  local _, err = client.try('discardWorktree', { sessionId = chat:call('get').session.id })
  if err then
    local loss = type(err.data) == 'table' and err.data.loss
    if not loss then
      return async.abort(err.message)
    end
    panel.confirm(chat, 'Discard the worktree?', line.split(loss), 'discard')
    sessions.update(chat:call('discardWorktree', { confirm = true }).session)
  end
end

M.verbs = { 'new', 'fork', 'apply', 'discard' }

--- @async
--- @param request threadls.Request
function M.run(request)
  local verb, rest = (request.text or ui.select('Worktree', M.verbs)):match('^(%S*)%s*(.*)')
  if not verbs[verb] then
    async.abort(('"%s" is not one of %s'):format(verb, table.concat(M.verbs, ', ')))
  end
  verbs[verb](rest ~= '' and rest or nil)
end

return M
