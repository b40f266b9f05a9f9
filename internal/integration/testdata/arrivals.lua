-- A chat must look the same whatever the chunks of its text and the pages of its history were.
local Chat = require('threadls.chat')

local answer = ('# Beds 🌱\r\n\n- **basil** and `mint`\n```lua\nlocal é = 1\n```\n' .. ('接続'):rep(400) .. '\n'):rep(
  6
)
local events = {}
local function add(type, data, parent)
  local at = ('2026-03-01T12:00:%02dZ'):format(#events)
  table.insert(events, { seq = #events + 1, at = at, type = type, turnId = 't', parentCallId = parent, data = data })
end
local function call(id, parent)
  add('tool.started', { callId = id, title = 'Run ' .. id, locations = {} }, parent)
end
add('turn.started', { prompt = 'Sow', attachments = {} })
call('taken back')
add('session.rewound', { toSeq = 1 })
call('outer')
add('approval.requested', { approvalId = 'a', callId = 'outer' })
add('approval.resolved', { approvalId = 'a', callId = 'outer' })
call('inner', 'outer')
add('plan.updated', { steps = { { text = 'Dig', status = 'completed' } } })
add('of.a.later.release', {})
add('tool.completed', { callId = 'inner', status = 'ok', output = '' }, 'outer')
add('tool.completed', { callId = 'outer', status = 'error', exitCode = 2, output = 'no seeds\r\n' })
add('approval.requested', { approvalId = 'b', kind = 'confirm', title = 'Dig?' })
add('approval.resolved', { approvalId = 'b', title = 'Dig?', decision = 'deny', reason = 'frost' })
local ending =
  { seq = #events + 1, type = 'message.completed', data = { itemId = 'm', role = 'assistant', text = answer } }

local function shown(arrive)
  local chat = Chat.new()
  vim.api.nvim_set_current_buf(chat.view.buf)
  local function draw()
    repeat
      chat.view:draw()
    until chat.view:settled()
    return table.concat(vim.api.nvim_buf_get_lines(chat.view.buf, 0, -1, true), '\n')
  end
  arrive(chat.conversation, draw)
  chat.conversation:add({ ending })
  local text = draw()
  chat:close()
  return text
end

local want = shown(function(conversation)
  conversation:add(events)
end)
assert(
  want:find(
    'Sow\n\nRun outer  exit 2 · 1 step · 5s\nno seeds\n\nPlan\nDig\n\nDenied: Dig%? · frost\n\nBeds 🌱\n\n• basil and mint\n'
  ),
  want
)

local arrivals = 100
for seed = 1, arrivals do
  math.randomseed(seed)
  local got = shown(function(conversation, draw)
    local last = #events
    while last > 0 do
      local first = math.max(1, last - math.random(0, 3))
      conversation:add(vim.list_slice(events, first, last))
      draw()
      last = first - 1
    end
    local sent, length = 0, vim.str_utfindex(answer, 'utf-32')
    while sent < length do
      local from = math.max(0, sent - (math.random(10) == 1 and math.random(50) or 0)) -- Some text comes again.
      sent = math.min(length, from + math.random(math.random(2) == 1 and 9 or 600))
      local start, stop = vim.str_byteindex(answer, 'utf-32', from), vim.str_byteindex(answer, 'utf-32', sent)
      local offset = vim.str_utfindex(answer, 'utf-16', start)
      conversation:stream({ kind = 'message', itemId = 'm', offset = offset, text = answer:sub(start + 1, stop) })
      draw()
    end
    assert(draw() == want, ('with seed %d, the live text is:\n%s'):format(seed, draw()))
  end)
  assert(got == want, ('with seed %d, the chat is:\n%s'):format(seed, got))
end
io.stdout:write(arrivals .. ' arrivals agree')
