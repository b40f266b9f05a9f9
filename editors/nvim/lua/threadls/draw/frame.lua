--- Draws what is above and below a chat's conversation. The last line is where a following cursor rests.
local blocks = require('threadls.draw.block')
local config = require('threadls.config')
local line = require('threadls.draw.line')
local sessions = require('threadls.sessions')
local text = require('threadls.text')

local M = {}

--- The start of a card with more lines may be out of view, so its end says what it is about.
local LONG_CARD = 10

--- @param hints [string, string][] Names in the option `keys`, and what they do.
--- @return [string, string][] chunks
function M.hints(hints)
  local chunks = {}
  for _, hint in ipairs(hints) do
    local key = config.keys(hint[1])[1]
    if key then
      table.insert(chunks, { (chunks[1] and '  ' or '') .. key, 'ThreadlsKey' })
      table.insert(chunks, { ' ' .. hint[2], 'ThreadlsDim' })
    end
  end
  return chunks
end

--- @param chat threadls.Chat
--- @return threadls.Line[]
function M.header(chat)
  if chat.has_older then
    return line.split('Earlier messages load as you scroll', 'ThreadlsDim', { '↑', 'ThreadlsDim' })
  end
  local began = chat.session and os.date('%Y-%m-%d %H:%M', text.seconds(chat.session.createdAt)) --[[@as string]]
  return line.split(text.facts(text.fit(vim.fn.fnamemodify(chat:cwd(), ':~')), began), 'ThreadlsDim')
end

local welcome = {
  { '@file', 'attaches a file, or lines of it' },
  { '/name', "runs a skill or an agent's command" },
  { ':Threadls sessions', 'continues an earlier session' },
  { ':Threadls agent', 'chooses the agent' },
}

--- @param chat threadls.Chat
--- @param session threadls.Session
--- @return threadls.Line
local function working(chat, session)
  local steps, doing = chat.conversation:steps(session.turnId), nil
  for i, step in ipairs(steps) do
    doing = step.status == 'inProgress' and ('%d/%d %s'):format(i, #steps, text.fit(step.text, 40)) or doing
  end
  doing = chat.conversation.unstarted[session.turnId] and 'Preparing the prompt' or doing
  local gate = chat.conversation.gate
  if gate and gate.type == 'verification.started' and gate.turnId == session.turnId then
    doing = 'Verifying ' .. text.fit(gate.data.name, 40)
  end
  local began = chat.conversation.turns[session.turnId]
  local chunks = { { text.facts(doing or 'Working', began and text.since(began)) .. '  ', 'ThreadlsRunning' } }
  return line.new(vim.list_extend(chunks, M.hints({ { 'interrupt', 'interrupt' } })))
end

--- @param card threadls.Card
--- @return threadls.Line[]
local function draw_card(card)
  local hints = {}
  for _, name in ipairs({ 'yes', 'yes_more', 'no', 'no_more' }) do
    hints[#hints + 1] = card.choices[name] and { name, card.choices[name].label }
  end
  local lines = line.split(card.title, 'ThreadlsQuestion')
  vim.list_extend(lines, card.body)
  if #lines > LONG_CARD then
    local reminder = ('%s: the %d lines above'):format(text.fit(card.title, 40), #lines)
    table.insert(lines, line.new({ { reminder, 'ThreadlsQuestion' } }))
  end
  table.insert(lines, line.new(M.hints(hints)))
  for _, each in ipairs(lines) do
    each.sign = { '┃', 'ThreadlsWarning' }
  end
  return lines
end

--- @param session threadls.Session
--- @return threadls.Line[]
local function pending(session)
  local lines, held = {}, false
  local function add(label, title, fields)
    fields.sign = { '○', 'ThreadlsDim' }
    table.insert(lines, line.new({ { label, 'ThreadlsDim' }, { text.fit(title) } }, fields))
  end
  for _, call in ipairs(session.background) do
    add('Background  ', call.title, { call = call.callId })
  end
  for _, prompt in ipairs(session.queue) do
    add(prompt.held and 'Held  ' or 'Queued  ', prompt.title, { queued = prompt.turnId })
    held = held or prompt.held
  end
  if held then
    table.insert(lines, line.new({ { ':Threadls resume', 'ThreadlsKey' }, { ' runs them', 'ThreadlsDim' } }))
  elseif sessions.resumable(session) then
    table.insert(
      lines,
      line.new({ { ':Threadls resume', 'ThreadlsKey' }, { ' goes on with the workflow', 'ThreadlsDim' } })
    )
  end
  return lines
end

--- @param chat threadls.Chat
--- @return threadls.Line[]
function M.footer(chat)
  local session, lines = chat.session, { line.blank }
  if not chat.id then
    for _, tip in ipairs(welcome) do
      table.insert(lines, line.new({ { ('%-20s'):format(tip[1]), 'ThreadlsKey' }, { tip[2], 'ThreadlsDim' } }))
    end
    table.insert(lines, line.blank)
    table.insert(lines, line.new(M.hints({ { 'send_insert', 'send' }, { 'menu', 'actions' }, { 'help', 'help' } })))
  elseif session then
    -- While its hooks run, a prompt is neither in the queue nor in a turn that has started.
    local starting = chat.conversation.unstarted[session.turnId or '']
    vim.list_extend(lines, starting and blocks.prompt(starting.prompt, starting) or {})
    vim.list_extend(lines, pending(session))
  end
  local trouble = chat.trouble or session and session.error
  if trouble then
    vim.list_extend(lines, line.split(trouble, 'ThreadlsError', { '✗', 'ThreadlsError' }))
  elseif session and session.status == 'released' then
    vim.list_extend(lines, line.split("Open in the agent's own terminal program", 'ThreadlsWarning'))
  end
  if lines[2] and (chat.card or session and session.turnId) then
    table.insert(lines, line.blank)
  end
  if chat.card then
    return vim.list_extend(lines, draw_card(chat.card))
  elseif session and session.turnId then
    table.insert(lines, working(chat, session))
  end
  return lines
end

return M
