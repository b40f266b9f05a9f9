--- Tells the user of sessions out of sight that need an answer or have ended, and takes them there.
local async = require('threadls.async')
local chats = require('threadls.chats')
local config = require('threadls.config')
local panel = require('threadls.panel')
local sessions = require('threadls.sessions')
local ui = require('threadls.ui')

local M = {}

local PLUG = '<Plug>(threadls-jump)'

local unseen = {} --- @type table<string, true> Sessions whose turn ended out of sight.

--- This editor looks after the sessions that it has open, and those of its folder.
--- @param session threadls.Session
--- @return boolean
local function is_ours(session)
  return chats.find(session.id) ~= nil or vim.startswith(session.cwd .. '/', vim.fn.getcwd() .. '/')
end

--- Returns the key that jumps. The default one is mapped now, unless it is taken.
--- @return string
local function jump_key()
  for _, map in ipairs(vim.api.nvim_get_keymap('n')) do
    if map.rhs == PLUG then
      return vim.fn.keytrans(vim.keycode(map.lhs))
    end
  end
  local key = config.keys('jump')[1]
  if not key or vim.fn.maparg(key, 'n') ~= '' then
    return ':Threadls jump'
  end
  vim.keymap.set('n', key, PLUG, { desc = 'Go to the session that needs you' })
  return key
end

--- @param notify fun(message: string)
--- @param message string
local function tell(notify, message)
  if config.options.notify then
    notify(ui.fit(message, (' (%s to go there)'):format(jump_key())))
  end
end

--- @param session threadls.Session
--- @param before? threadls.Session
function M.changed(session, before)
  if not session.approvals[1] or not is_ours(session) then
    return
  end
  local known = {}
  for _, approval in ipairs(before and before.approvals or {}) do
    known[approval.approvalId] = true
  end
  local chat = chats.find(session.id)
  for _, approval in ipairs(session.approvals) do
    if not known[approval.approvalId] then
      ui.emit('Approval', { session = session, approval = approval })
      if not chat or not panel.shows_end(chat) then
        tell(ui.warn, ('%s asks: %s'):format(session.agent, approval.title))
      end
    end
  end
end

--- @param chat threadls.Chat
--- @param status string How its turn ended.
--- @param verification? string The worst result of its gates.
function M.ended(chat, status, verification)
  local session = assert(chat.session)
  ui.emit('Done', { session = session, status = status })
  if panel.chat() ~= chat then
    unseen[session.id] = true
    local outcome = ({ completed = 'is done', failed = 'has failed' })[status] or 'was interrupted'
    outcome = verification == 'failed' and 'fails verification' or outcome
    tell(outcome == 'is done' and ui.info or ui.warn, ('%s %s: %s'):format(session.agent, outcome, session.title))
  end
end

--- @param id string
function M.seen(id)
  unseen[id] = nil
end

--- @return integer
function M.waiting()
  local count = 0
  for _, session in pairs(sessions.known) do
    count = count + (session.approvals[1] and is_ours(session) and #session.approvals or 0)
  end
  return count
end

--- Goes to the session that has waited longest for an answer, or else to one that has ended unseen.
--- @async
function M.jump()
  local due = vim.tbl_filter(function(session)
    return unseen[session.id] or session.approvals[1] ~= nil and is_ours(session)
  end, vim.tbl_values(sessions.known))
  table.sort(due, function(a, b)
    if (#a.approvals > 0) ~= (#b.approvals > 0) then
      return #a.approvals > 0
    end
    return a.updatedAt < b.updatedAt
  end)
  if not due[1] then
    async.abort('no session needs you')
  end
  M.seen(due[1].id)
  chats.show(chats.get(due[1].id), 'chat')
  panel.follow()
end

return M
