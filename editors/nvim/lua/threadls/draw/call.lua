--- Draws a tool call or a gate: one line with its status and duration, and under it what is worth seeing.
local config = require('threadls.config')
local diff = require('threadls.draw.diff')
local line = require('threadls.draw.line')
local text = require('threadls.text')

local M = {}

--- Lines shown of a folded call's output, of its diff, and of either when it is unfolded.
local TAIL, DIFF, UNFOLDED = 3, 16, 300

local BAR = { '│', 'ThreadlsDim' }

--- @type table<string, threadls.Sign>
local signs = {
  running = { '●', 'ThreadlsRunning' },
  ok = { '✓', 'ThreadlsOk' },
  error = { '✗', 'ThreadlsError' },
  denied = { '✗', 'ThreadlsWarning' },
  unknown = { '?', 'ThreadlsWarning' },
}

--- @param block threadls.Block
--- @return string
local function outcome(block)
  local data = block.data
  local steps = #block.children > 0 and text.count(#block.children, 'step')
  if not block.ended then
    return text.facts(data.background and 'in the background', steps, text.since(block.began))
  elseif data.status == 'denied' then
    return 'denied' .. (data.reason and ': ' .. text.fit(data.reason) or '')
  end
  local words = { ok = '', unknown = 'outcome unknown', error = data.exitCode and 'exit ' .. data.exitCode }
  return text.facts(words[data.status] or data.status, steps, text.duration(block.ended - block.began))
end

--- Returns the end of the output of a call that is running or has failed, or of a gate.
--- @param block threadls.Block
--- @param width integer
--- @return threadls.Line[]
local function tail(block, width)
  local lines = {}
  if not block.ended or block.data.status == 'error' then
    local output = text.lines(block.stream:read():sub(-2000):gsub('^[\128-\191]+', ''))
    for i = #output, 1, -1 do
      local s = text.plain(output[i])
      if #lines < TAIL and s:find('%S') then
        table.insert(lines, 1, line.new({ { text.fit(s, width), 'ThreadlsDim' } }))
      end
    end
  end
  return lines
end

--- @param block threadls.Block
--- @return threadls.Line[]
local function output(block)
  local data, lines = block.data, {}
  if data.command and not vim.endswith(data.title, data.command) then
    lines = vim.list_slice(line.split('$ ' .. data.command, 'ThreadlsCode'), 1, UNFOLDED)
  end
  local whole = { text = block.stream:read(), blob = line.blob(data, 'output') }
  local source = text.lines(whole.text)
  local first = block.ended and 1 or math.max(1, #source - UNFOLDED + 1)
  for i = first, math.min(#source, first + UNFOLDED - 1) do
    table.insert(lines, line.new({ { text.plain(source[i]) } }))
  end
  if #source > UNFOLDED or whole.blob then
    table.insert(lines, line.more(#source - UNFOLDED, whole))
  end
  return lines[1] and lines or { line.new({ { 'No output', 'ThreadlsDim' } }) }
end

--- @param block threadls.Block
--- @param open? boolean Nil until the user folds or unfolds it.
--- @param canvas threadls.Canvas
--- @return threadls.Line[]
function M.render(block, open, canvas)
  local data = block.data
  if not block.ended and (block.asked or 0) > (block.answered or 0) then
    return {} -- Its approval shows it.
  end
  local heading, body = { { text.fit(data.title) } }, {}
  local location = data.locations[1]
  if data.diff and data.status == 'ok' then
    local change, most = diff.render(data.diff, canvas.cwd, data.title), open and UNFOLDED or DIFF
    local whole = { text = data.diff, blob = line.blob(data, 'diff'), filetype = 'diff' }
    table.insert(heading, { change.added > 0 and ' +' .. change.added or '', 'ThreadlsAdded' })
    table.insert(heading, { change.removed > 0 and ' -' .. change.removed or '', 'ThreadlsRemoved' })
    location = change.hunks[1] or location
    if open ~= false then
      body = vim.list_slice(change.lines, 1, most)
      body[#body + 1] = (#change.lines > most or whole.blob) and line.more(#change.lines - most, whole) or nil
    end
  elseif open ~= false then
    body = open and output(block) or tail(block, canvas.width)
  end
  table.insert(heading, { '  ' .. outcome(block), 'ThreadlsDim' })
  local key = data.session and config.keys('follow')[1]
  vim.list_extend(heading, key and { { '  ' .. key, 'ThreadlsKey' }, { ' open', 'ThreadlsDim' } } or {})
  for _, each in ipairs(body) do
    each.sign = BAR
  end
  local sign = signs[data.status or 'running'] or signs.denied
  table.insert(body, 1, line.new(heading, { sign = sign, location = location, session = data.session }))
  return body
end

local verdicts = { passed = signs.ok, failed = signs.error }

--- Draws the result of a gate, as that of a command.
--- @param block threadls.Block
--- @param open? boolean
--- @param canvas threadls.Canvas
--- @return threadls.Line[]
function M.gate(block, open, canvas)
  local data = block.data
  local body = open and output(block) or open == nil and data.status ~= 'passed' and tail(block, canvas.width) or {}
  for _, each in ipairs(body) do
    each.sign = BAR
  end
  local when = data.baseline and ' before the turn' or data.known and ', as it did before the turn' or ''
  local heading = { { 'Verify ' .. text.fit(data.name) }, { '  ' .. data.status .. when, 'ThreadlsDim' } }
  table.insert(body, 1, line.new(heading, { sign = verdicts[data.status] or signs.unknown }))
  return body
end

return M
