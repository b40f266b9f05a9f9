--- Tells the user of sessions out of sight that need an answer or have ended, and takes them there.
local async = require('threadls.async')
local chats = require('threadls.chats')
local config = require('threadls.config')
local panel = require('threadls.panel')
local sessions = require('threadls.sessions')
local ui = require('threadls.ui')

local M = {}

local PLUG = '<Plug>(threadls-jump)'

--- A child's approval waits this long for its parent to repeat it, which it does only for a task of its own.
local RELAY_MS = 1000

local announced = {} --- @type table<string, true> Approvals that wait, and that the user has heard of.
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

--- @param session? threadls.Session
--- @param approval threadls.Approval
--- @return boolean
local function has(session, approval)
  return vim.iter(session and session.approvals or {}):any(function(each)
    return each.approvalId == approval.approvalId
  end)
end

--- Returns the parent of a session, if that is at work and may so repeat its approvals here.
--- @param session threadls.Session
--- @return threadls.Session?
local function busy_parent(session)
  local parent = sessions.known[session.parentId or '']
  return parent and parent.turnId and is_ours(parent) and parent or nil
end

--- Returns the approvals that are put to the user in a session's name, and not in its parent's.
--- @param session threadls.Session
--- @return threadls.Approval[]
local function own_approvals(session)
  return vim.tbl_filter(function(approval)
    return is_ours(session) and not has(busy_parent(session), approval)
  end, session.approvals)
end

--- @param id string That of the session, which may have changed since.
--- @param approval threadls.Approval
local function announce(id, approval)
  local session, chat = sessions.known[id], panel.chat()
  if announced[approval.approvalId] or not has(session, approval) or has(busy_parent(session), approval) then
    return
  end
  announced[approval.approvalId] = true
  ui.emit('Approval', { session = session, approval = approval })
  if not (chat and (chat.id == id or chat.id and chat.id == approval.childId) and panel.shows_end(chat)) then
    local asker = approval.kind == 'confirm' and not session.workflow and 'a script' or sessions.actor(session)
    tell(ui.warn, ('%s asks: %s'):format(asker, approval.title))
  end
end

--- @param session threadls.Session
--- @param before? threadls.Session
function M.changed(session, before)
  for _, approval in ipairs(before and before.approvals or {}) do
    if not has(session, approval) then
      announced[approval.approvalId] = nil
    end
  end
  for _, approval in ipairs(session.approvals[1] and is_ours(session) and session.approvals or {}) do
    if not has(before, approval) and busy_parent(session) then
      vim.defer_fn(function()
        announce(session.id, approval)
      end, RELAY_MS)
    elseif not has(before, approval) then
      announce(session.id, approval)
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
    local message = ('%s %s: %s'):format(sessions.actor(session), outcome, session.title)
    tell(outcome == 'is done' and ui.info or ui.warn, message)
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
    count = count + #own_approvals(session)
  end
  return count
end

--- Goes to the session that has waited longest for an answer, or else to one that has ended unseen.
--- @async
function M.jump()
  local due = vim.tbl_filter(function(session)
    return unseen[session.id] or own_approvals(session)[1] ~= nil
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
