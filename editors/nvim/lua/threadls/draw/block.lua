--- Draws each kind of block.
local Markdown = require('threadls.draw.markdown')
local call = require('threadls.draw.call')
local line = require('threadls.draw.line')
local text = require('threadls.text')

--- What drawing needs besides the block.
--- @class threadls.Canvas
--- @field cwd string
--- @field width integer
--- @field open table<threadls.Block, boolean> What the user has unfolded or folded.
--- @field markdown table<threadls.Block, threadls.Markdown>
--- @field unfinished boolean Set by a block that needs another frame.

local M = {}

--- The most lines of a prompt, and the most steps of a subagent, that are drawn.
local PROMPT_LINES, STEPS = 30, 100

--- @type table<string, fun(block: threadls.Block, canvas: threadls.Canvas): threadls.Line[]>
local kinds = {}

--- @param whole threadls.Whole
--- @param group string
--- @return threadls.Line[]
local function start_of(whole, group)
  local source, lines = text.lines(whole.text), {}
  for i = 1, math.min(#source, PROMPT_LINES) do
    lines[i] = line.new({ { source[i], group } })
  end
  if #source > PROMPT_LINES or whole.blob then
    table.insert(lines, line.more(#source - PROMPT_LINES, whole))
  end
  return lines
end

--- Draws a prompt as it was typed.
--- @param typed string
--- @param data table That of its event.
--- @return threadls.Line[]
function M.prompt(typed, data)
  local whole = { text = typed, blob = not data.sent and data.blob or line.blob(data, 'prompt'), filetype = 'markdown' }
  local lines = start_of(whole, 'ThreadlsPrompt')
  for _, attached in ipairs(data.attachments or {}) do
    local name = text.fit(vim.fs.basename(attached.path or attached.type))
    if not whole.text:find(name, 1, true) then
      local location = attached.path and { path = attached.path, line = attached.startLine }
      table.insert(lines, line.new({ { '+ ' .. name, 'ThreadlsDim' } }, { location = location }))
    end
  end
  for i, each in ipairs(lines) do
    each.background, each.sign = 'ThreadlsPromptBlock', i == 1 and { '❯', 'ThreadlsAccent' } or nil
  end
  return lines
end

function kinds.prompt(block, canvas)
  local data, open = block.data, canvas.open[block]
  local lines = M.prompt(block.stream:read(), data)
  if data.sent then
    local sign = { open and '▾' or '▸', 'ThreadlsDim' }
    table.insert(lines, line.new({ { 'What was sent, after skills and hooks', 'ThreadlsDim' } }, { sign = sign }))
    local whole = { text = data.sent, blob = line.blob(data, 'sent'), filetype = 'markdown' }
    for _, each in ipairs(open and start_of(whole, 'ThreadlsDim') or {}) do
      each.sign = { '│', 'ThreadlsDim' }
      table.insert(lines, each)
    end
  end
  return lines
end

function kinds.answer(block, canvas)
  local markdown = canvas.markdown[block]
  if not markdown or markdown.revision ~= block.stream.revision then
    markdown = Markdown.new(block.stream.revision)
    canvas.markdown[block] = markdown
  end
  local lines, unfinished = markdown:render(block.stream, next(block.data) ~= nil or block.last_seq ~= nil)
  canvas.unfinished = canvas.unfinished or unfinished
  if block.data.blob and not unfinished then
    table.insert(lines, line.more(0, { text = '', blob = block.data.blob, filetype = 'markdown' }))
  end
  return lines
end

function kinds.thinking(block, canvas)
  if not canvas.open[block] then
    local gist = text.fit(block.stream:slice(1, 1000):gsub('%*%*', ''), canvas.width - 10)
    local chunks = { { block.last_seq and 'Thought  ' or 'Thinking  ', 'ThreadlsDim' } }
    chunks[2] = { gist, 'ThreadlsThinking' }
    return { line.new(chunks, { sign = { '▸', 'ThreadlsDim' } }) }
  end
  local lines = kinds.answer(block, canvas)
  for _, each in ipairs(lines) do
    each.sign = each.sign or { '│', 'ThreadlsDim' }
  end
  local heading = { { block.last_seq and 'Thought' or 'Thinking', 'ThreadlsDim' } }
  table.insert(lines, 1, line.new(heading, { sign = { '▾', 'ThreadlsDim' } }))
  return lines
end

--- Returns a subagent's line, set in under its call.
--- @param inner threadls.Line
--- @param child threadls.Block
--- @return threadls.Line
local function indent(inner, child)
  local outer = vim.tbl_extend('force', inner, { text = '  ' .. inner.text, block = inner.block or child })
  outer.spans = vim.tbl_map(function(span)
    return vim.tbl_extend('force', span, { from = span.from + 2, to = span.to + 2 })
  end, inner.spans)
  return outer
end

function kinds.call(block, canvas)
  local open = canvas.open[block]
  local lines = call.render(block, open, canvas)
  local shown = open and STEPS or (open == nil and not block.ended) and 1 or 0
  for i = math.max(1, #block.children - shown + 1), #block.children do
    local child = block.children[i]
    if open or child.kind == 'call' then
      for _, inner in ipairs(kinds[child.kind](child, canvas)) do
        table.insert(lines, indent(inner, child))
      end
    end
  end
  return lines
end

function kinds.gate(block, canvas)
  return call.gate(block, canvas.open[block], canvas)
end

--- No person typed its prompt, so that is folded away.
function kinds.repair(block, canvas)
  local lines = line.split('threadls asks the agent for a repair', 'ThreadlsWarning', { '↻', 'ThreadlsWarning' })
  for _, each in ipairs(canvas.open[block] and text.lines(block.stream:read()) or {}) do
    table.insert(lines, line.new({ { each, 'ThreadlsDim' } }, { sign = { '│', 'ThreadlsDim' } }))
  end
  return lines
end

local step_styles = {
  pending = { sign = { '○', 'ThreadlsDim' } },
  inProgress = { sign = { '◐', 'ThreadlsRunning' }, group = 'ThreadlsBold' },
  completed = { sign = { '●', 'ThreadlsOk' }, group = 'ThreadlsDim' },
  failed = { sign = { '✗', 'ThreadlsError' } },
}

function kinds.plan(block)
  local lines = { line.new({ { block.of_run and 'Steps' or 'Plan', 'ThreadlsHeading' } }) }
  for _, step in ipairs(block.data.steps) do
    local style = step_styles[step.status] or step_styles.pending
    table.insert(lines, line.new({ { text.fit(step.text), style.group } }, { sign = style.sign }))
  end
  return lines
end

function kinds.note(block)
  local lines = line.split(block.stream:read(), 'ThreadlsDim', { '›', 'ThreadlsDim' })
  for _, each in ipairs(lines) do
    each.session = block.data.session
  end
  return lines
end

function kinds.warning(block)
  return line.split(block.stream:read(), 'ThreadlsWarning', { '!', 'ThreadlsWarning' })
end

function kinds.ending(block)
  local data = block.data
  if data.error then
    return line.split(data.error.message, 'ThreadlsError', { '✗', 'ThreadlsError' })
  elseif data.status ~= 'completed' then
    return line.split('Interrupted', 'ThreadlsWarning', { '■', 'ThreadlsWarning' })
  elseif data.repairId then
    return {} -- The work goes on.
  end
  local tokens = data.usage.inputTokens + data.usage.outputTokens
  local facts = text.facts(
    'Done',
    data.verification and data.verification ~= 'passed' and 'verification ' .. data.verification,
    block.began and text.duration(block.ended - block.began),
    tokens > 0 and text.compact(tokens) .. ' tokens',
    text.cost(data.usage)
  )
  return line.split(facts, data.verification == 'failed' and 'ThreadlsError' or 'ThreadlsDim')
end

--- The kinds that fold to one line, and so follow each other with no gap.
local compact = { call = true, thinking = true, gate = true, repair = true }

--- @param block threadls.Block
--- @return boolean
function M.folds(block)
  return compact[block.kind] or block.data.sent ~= nil
end

--- @param block threadls.Block
--- @param previous? threadls.Block
--- @param canvas threadls.Canvas
--- @return threadls.Line[]
function M.render(block, previous, canvas)
  local lines = kinds[block.kind](block, canvas)
  local joined = previous
    and (compact[block.kind] and compact[previous.kind] or block.kind == 'note' and previous.kind == 'note')
  if lines[1] and (not joined or block.kind == 'repair') then
    table.insert(lines, 1, line.blank)
  end
  return lines
end

return M
