--- What status lines show: the user's own, and those of a panel.
local attention = require('threadls.attention')
local chats = require('threadls.chats')
local text = require('threadls.text')

--- @class threadls.Info
--- @field session threadls.Session The current chat's.
--- @field waiting integer The approvals of all sessions that this editor looks after.

local M = {}

--- @return threadls.Info?
function M.info()
  local chat = chats.current()
  return chat and chat.session and { session = chat.session, waiting = attention.waiting() }
end

--- @param session threadls.Session
--- @return string?
local function context(session)
  local used = session.context
  if used and used.tokens > 0 then
    return text.compact(used.tokens) .. (used.window and '/' .. text.compact(used.window) or '')
  end
end

--- @param info threadls.Info
--- @return string
function M.format(info)
  local session = info.session
  local waiting = info.waiting > 0 and info.waiting .. ' to answer'
  return (text.facts(text.fit(session.agent), session.status, context(session), waiting):gsub('%%', ''))
end

--- Sets the variables that a panel's bars show.
--- @param chat threadls.Chat
function M.label(chat)
  local session, b = chat.session, vim.b[chat.view.buf]
  local settings = session or chat.settings
  local used = session and context(session)
  local changed = false
  for name, value in pairs({
    threadls_title = session and session.title or chat.id and '' or 'New session',
    threadls_state = text.facts(settings.agent, settings.mode, session and session.status),
    threadls_settings = text.facts(settings.model or 'default model', settings.effort),
    threadls_usage = session and text.facts(used and 'context ' .. used, text.cost(session.totals.usage)) or '',
  }) do
    value = text.fit(value)
    changed, b[name] = changed or b[name] ~= value, value
  end
  if changed then
    vim.cmd.redrawstatus({ bang = true })
  end
end

--- Returns as much of the current window's title as fits beside its state.
--- @return string
function M.title()
  local room = vim.fn.winwidth(0) - vim.api.nvim_strwidth(vim.b.threadls_state or '') - 4
  return text.fit(vim.b.threadls_title or '', room)
end

return M
