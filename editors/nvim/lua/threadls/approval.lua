--- Turns an approval into a card: what to show, and what each key does.
local async = require('threadls.async')
local client = require('threadls.client')
local diff = require('threadls.draw.diff')
local line = require('threadls.draw.line')
local text = require('threadls.text')
local ui = require('threadls.ui')

--- A question at the end of a chat, answered with one key.
--- @class threadls.Card
--- @field id? string That of its approval.
--- @field title string
--- @field body threadls.Line[]
--- @field choices table<string, threadls.Choice> By name in the option `keys`.

--- @class threadls.Choice
--- @field label string
--- @field run async fun(words?: string)

local M = {}

local MOST_LINES = 500

--- @param lines threadls.Line[]
--- @param whole threadls.Whole
--- @return threadls.Line[]
local function bounded(lines, whole)
  if #lines <= MOST_LINES and not whole.blob then
    return lines
  end
  return vim.list_extend(vim.list_slice(lines, 1, MOST_LINES), { line.more(#lines - MOST_LINES, whole) })
end

--- Nothing is taken out of a command: Neovim shows its control characters as ^[ and the like.
--- @param approval threadls.Approval
--- @param cwd string
--- @return threadls.Line[]
local function body(approval, cwd)
  local lines, detail = {}, approval.detail
  if detail and approval.kind ~= 'plan' and not vim.endswith(approval.title, ' ' .. detail) then
    local group = approval.kind ~= 'confirm' and 'ThreadlsCode' or nil
    lines = bounded(line.split(detail, group), { text = detail, blob = line.blob(approval, 'detail') })
  end
  if approval.diff then
    local whole = { text = approval.diff, blob = line.blob(approval, 'diff'), filetype = 'diff' }
    vim.list_extend(lines, bounded(diff.render(approval.diff, cwd, approval.title).lines, whole))
  end
  for _, question in ipairs(approval.questions or {}) do
    vim.list_extend(lines, question.text ~= approval.title and line.split(question.text, 'ThreadlsBold') or {})
    for _, option in ipairs(question.options) do
      local about = { '  ' .. text.fit(option.description or ''), 'ThreadlsDim' }
      table.insert(lines, line.new({ { '• ', 'ThreadlsDim' }, { text.fit(option.label) }, about }))
    end
  end
  vim.list_extend(lines, line.split(approval.reason or '', 'ThreadlsItalic'))
  for _, path in ipairs(approval.unsaved or {}) do
    local warning = text.fit(text.relative(path, cwd)) .. ' has unsaved changes'
    table.insert(lines, line.new({ { warning, 'ThreadlsWarning' } }, { location = { path = path } }))
  end
  if approval.childId then
    local asker = 'From session ' .. text.fit(approval.childId:sub(-8))
    table.insert(lines, line.new({ { asker, 'ThreadlsDim' } }, { session = approval.childId }))
  end
  return lines
end

--- @async
--- @param question threadls.Question
--- @return string[]
local function ask(question)
  local prompt = text.fit(question.text)
  if question.secret then
    local secret = vim.fn.inputsecret(prompt .. ' ')
    return { secret ~= '' and secret or async.abort() }
  end
  local other, done = { label = 'Something else…' }, { label = 'That is all' }
  local options, answers = vim.list_extend(vim.list_slice(question.options), { other }), {}
  repeat
    local choice = #options == 1 and other
      or ui.select(prompt, options, function(option)
        return text.fit(option.label)
      end)
    if choice ~= done then
      table.insert(answers, choice == other and ui.input(prompt .. ' ') or choice.label)
    end
    options = vim.tbl_filter(function(option)
      return option ~= done and (option ~= choice or option == other)
    end, options)
    table.insert(options, 1, done)
  until choice == done or not question.multiple
  return answers
end

--- @param rules threadls.Rule[]
--- @return string
local function describe(rules)
  local each = vim.iter(rules):map(function(rule)
    local calls = text.facts(rule.tool, rule.command, rule.prefix and rule.prefix .. ' …', rule.path)
    return (rule.leaveSandbox and 'outside the sandbox: ' or '') .. calls
  end)
  return text.fit(each:join(', '))
end

--- @param session threadls.Session
--- @param approval threadls.Approval
--- @return threadls.Card
function M.card(session, approval)
  --- @async
  local function reply(command, args)
    client.call(command, vim.tbl_extend('error', args, { sessionId = session.id, approvalId = approval.approvalId }))
  end

  --- @param label string
  --- @param decision string
  --- @param more? async fun(words?: string): table Asks for further arguments.
  --- @return threadls.Choice
  local function choice(label, decision, more)
    --- @async
    local function run(words)
      reply('approve', vim.tbl_extend('keep', more and more(words) or {}, { decision = decision }))
    end
    return { label = label, run = run }
  end

  --- @async
  local function reason(words)
    return { reason = words or ui.input(approval.kind == 'confirm' and 'Reason: ' or 'Tell the agent: ') }
  end

  local choices = {
    yes = choice('allow', 'allow'),
    no = choice('deny', 'deny'),
    no_more = choice('deny, and say why', 'deny', reason),
  }
  if approval.kind == 'question' then
    choices = { no = choice('skip', 'deny'), yes = { label = 'answer' } }
    --- @async
    function choices.yes.run()
      local answers = {}
      for _, question in ipairs(approval.questions) do
        answers[question.id] = ask(question)
      end
      reply('answer', { answers = answers })
    end
  elseif approval.kind == 'trust' then
    choices = { yes = choice('trust', 'allow'), no = choice('go on without', 'deny') }
  elseif approval.kind == 'confirm' then
    choices.yes.label = 'approve'
  elseif approval.kind == 'plan' then
    choices.yes.label, choices.no.label, choices.no_more.label = 'accept', 'reject', 'comment'
    --- @async
    choices.yes_more = choice('accept in a mode', 'allow', function()
      return { mode = ui.select('Carry out the plan in mode', { 'ask', 'edits', 'full' }) }
    end)
  elseif approval.rules and approval.rules[1] then
    --- @async
    choices.yes_more = choice('always', 'allow', function()
      local scopes = { { 'allowSession', 'In this session' }, { 'allowProject', 'In this project' } }
      local scope = ui.select('Always allow ' .. describe(approval.rules), scopes, function(item)
        return item[2]
      end)
      return { decision = scope[1] }
    end)
  end
  return { id = approval.approvalId, title = approval.title, body = body(approval, session.cwd), choices = choices }
end

return M
