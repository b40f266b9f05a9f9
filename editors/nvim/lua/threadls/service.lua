--- Wires the server's notifications and the editor's events to the chats, from first use on.
local api = vim.api
local async = require('threadls.async')
local attention = require('threadls.attention')
local chats = require('threadls.chats')
local client = require('threadls.client')
local context = require('threadls.context')
local panel = require('threadls.panel')
local prompt = require('threadls.prompt')
local sessions = require('threadls.sessions')
local state = require('threadls.state')
local status = require('threadls.status')
local ui = require('threadls.ui')

local M = {}

local SAVE_MS = 300

local started = false
--- Where each chat's draft is saved, which changes when it gets a session.
--- @type table<threadls.Chat, string>
local draft_names = setmetatable({}, { __mode = 'k' })
local clock = assert(vim.uv.new_timer())
local saving = assert(vim.uv.new_timer())

--- Another Neovim in the same folder may have drafts of its own, which are kept.
local function save()
  local saved, chat = state.read(), chats.current()
  if chat then
    saved.session = chat.id
  end
  saved.open, saved.busy = panel.any(), chat and chat.session and chat.session.status ~= 'idle'
  for _, each in ipairs(chats.all) do
    if api.nvim_buf_is_loaded(each.input.buf) then
      saved.drafts[draft_names[each]], draft_names[each] = nil, each.id or 'new'
      saved.drafts[draft_names[each]] = not each.input:is_empty() and each.input:text() or nil
    end
  end
  state.write(saved)
end

local function save_soon()
  if not saving:is_active() then
    saving:start(SAVE_MS, 0, vim.schedule_wrap(save))
  end
end

--- Runs while any chat has work going on.
local function tick()
  local busy = false
  for _, chat in ipairs(chats.all) do
    if chat.session and (chat.session.turnId or chat.session.background[1]) then
      busy = true
      chat:tick()
    end
  end
  if not busy then
    clock:stop()
  end
end

--- @param session threadls.Session
--- @param before? threadls.Session
local function session_changed(session, before)
  local chat = chats.find(session.id)
  if chat and session.status == 'deleted' then
    chats.close(chat)
  elseif chat then
    chat:update(session)
    status.label(chat)
    if not clock:is_active() then
      clock:start(1000, 1000, vim.schedule_wrap(tick))
    end
  end
  if chat and (not before or before.status ~= session.status) then
    save_soon()
  end
  attention.changed(session, before)
  if #session.approvals ~= #(before and before.approvals or {}) then
    vim.cmd.redrawstatus({ bang = true })
  end
end

--- A long message would stop the editor with a hit-enter prompt, so the whole of it goes into a chat.
--- @param message string
--- @param warning? boolean
local function tell(message, warning)
  local chat, notify = chats.current(), warning and ui.warn or ui.info
  if not chat then
    return notify(message)
  end
  chat.conversation:aside(warning and 'warning' or 'note', message)
  chat.view:request()
  if not panel.shows_end(chat) then
    notify(ui.fit(message))
  end
end

--- @async
local function catch_up()
  for _, chat in ipairs(chats.all) do
    async.run(chat.subscribe, chat)
  end
  local result = client.try('list', { cwd = vim.fn.getcwd(), limit = 20 })
  if result and result.notice then
    tell(result.notice)
  end
  for _, session in ipairs(result and result.sessions or {}) do
    if session.status == 'waiting' then
      sessions.update(session)
    end
  end
end

--- @async
--- @param params { text: string, send?: boolean }
local function compose(params)
  local words = context.rebase(params.text, assert(client.get()).root_dir or '', chats.open():cwd())
  if params.send then
    prompt.send(words)
  else
    prompt.compose(words)
  end
end

local function listen_to_server()
  client.on('connected', function()
    async.run(catch_up)
  end)
  client.on('sessionChanged', function(params)
    sessions.update(params.session)
  end)
  client.on('event', function(event)
    local chat = chats.find(event.sessionId)
    if chat and chat:take(event) then
      ui.emit('Event', { event = event })
      if event.type == 'turn.completed' and not event.data.repairId then
        attention.ended(chat, event.data.status, event.data.verification)
      end
    end
  end)
  client.on('delta', function(delta)
    local chat = chats.find(delta.sessionId)
    if chat then
      chat:stream(delta)
    end
  end)
  client.on('message', function(params)
    tell((params.message:gsub('^threadls: ', '')), params.type <= vim.lsp.protocol.MessageType.Warning)
  end)
  client.on('compose', function(params)
    async.run(compose, params)
  end)
end

local function listen_to_editor()
  local group = api.nvim_create_augroup('threadls.service', {})
  local function on(event, pattern, callback)
    api.nvim_create_autocmd(event, { group = group, pattern = pattern, callback = callback })
  end
  on('User', 'ThreadlsOpen', function(event)
    attention.seen(event.data.sessionId or '')
    save_soon()
  end)
  on('User', 'ThreadlsClose', function()
    save() -- The chat may be about to go.
    save_soon()
  end)
  on('VimLeavePre', '*', save)
  on('WinScrolled', '*', function()
    local chat = panel.chat()
    if chat then
      chat.view:request()
      async.run(chat.fill, chat)
    end
  end)
end

--- @param chat threadls.Chat
local function adopt(chat)
  draft_names[chat] = chat.id or 'new'
  status.label(chat)
  require('threadls.keys').attach(chat)
  require('threadls.complete').attach(chat)
  -- Unlike TextChanged, this sees what the plugin writes while another buffer is current.
  local pending = false
  local refresh = vim.schedule_wrap(function()
    pending = false
    if api.nvim_buf_is_loaded(chat.input.buf) then
      chat.input:decorate()
      panel.fit()
      save_soon()
    end
  end)
  local function changed()
    if not pending then
      pending = true
      refresh()
    end
  end
  api.nvim_buf_attach(chat.input.buf, false, { on_lines = changed, on_reload = changed })
end

--- Starts the server, or ends the run with how to install it.
function M.start()
  local missing = not client.get() and client.missing()
  if missing then
    async.abort(missing)
  end
  if not started then
    started = true
    require('threadls.highlights').define()
    require('threadls.buffers').watch()
    require('threadls.diagnostics').watch()
    require('threadls.review.signs').watch()
    chats.on_new = adopt
    sessions.watch(session_changed)
    listen_to_server()
    listen_to_editor()
  end
  client.connect()
end

return M
