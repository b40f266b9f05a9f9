--- Everything that `:Threadls` can do.
local api = vim.api
local async = require('threadls.async')
local attempts = require('threadls.attempts')
local attention = require('threadls.attention')
local blame = require('threadls.review.blame')
local chats = require('threadls.chats')
local comments = require('threadls.review.comments')
local connections = require('threadls.connections')
local context = require('threadls.context')
local extensions = require('threadls.extensions')
local history = require('threadls.history')
local hunks = require('threadls.review.hunks')
local inventory = require('threadls.inventory')
local launch = require('threadls.launch')
local limits = require('threadls.limits')
local list = require('threadls.review.list')
local navigate = require('threadls.navigate')
local panel = require('threadls.panel')
local prompt = require('threadls.prompt')
local retry = require('threadls.retry')
local rewind = require('threadls.rewind')
local sessions = require('threadls.sessions')
local settings = require('threadls.settings')
local text = require('threadls.text')
local ui = require('threadls.ui')
local usage = require('threadls.usage')
local worktree = require('threadls.worktree')

--- @class threadls.Request
--- @field text? string What follows the action's name.
--- @field range? [integer, integer] Lines of the current buffer.
--- @field bang? boolean

--- @class threadls.Action
--- @field desc string
--- @field run async fun(request: threadls.Request)
--- @field complete? fun(lead: string): string[]

--- @type table<string, threadls.Action>
local M = {}

--- Returns the chat that an action means, without bringing a hidden one into view.
--- @async
--- @return threadls.Chat
local function current()
  return chats.current() or chats.open()
end

--- Ends the run, before the user chooses or types in vain, if an action is left to the agent's own terminal program.
--- @param chat threadls.Chat
--- @param action string
--- @return threadls.Chat
local function allowing(chat, action)
  if sessions.is_elsewhere(chat.session, action) then
    async.abort(('the session is open %s; do that there'):format(sessions.place(chat.session)))
  end
  return chat
end

--- @param desc string
--- @param command string One that needs only the session.
--- @return threadls.Action
local function simple(desc, command)
  --- @async
  local function run()
    allowing(current(), command):call(command)
  end
  return { desc = desc, run = run }
end

--- An action that sends something of the editor's with its text or, without text, adds it to the input.
--- @param desc string
--- @param describe fun(buf: integer, request: threadls.Request, cwd: string): string, [integer, integer]? Also the lines that it mentions.
--- @return threadls.Action
local function sender(desc, describe)
  --- @async
  local function run(request)
    local buf = api.nvim_get_current_buf()
    if vim.bo.filetype:find('^threadls') and not request.range then
      buf = api.nvim_win_get_buf(panel.file_window() or 0)
    end
    local function written(cwd)
      local words, range = describe(buf, request, cwd)
      return { text = words, pins = context.pins(buf, range, cwd) }
    end
    if not request.text then
      return prompt.compose(written)
    end
    local more = written(chats.open():cwd())
    prompt.send(request.text .. (more.text:find('\n') and '\n' or ' ') .. more.text, 'prompt', more.pins)
  end
  return { desc = desc, run = run }
end

--- @param desc string
--- @param name 'agent'|'model'|'effort'|'mode'
--- @return threadls.Action
local function setting(desc, name)
  return {
    desc = desc,
    --- @async
    run = function(request)
      settings[name](allowing(chats.open(), name), request.text)
    end,
    complete = function()
      return settings.values(name)
    end,
  }
end

--- An action that answers the card in view. One out of view is only brought into it.
--- @param desc string
--- @param plain string The choice without text.
--- @param worded? string The choice with text.
--- @return threadls.Action
local function answer(desc, plain, worded)
  --- @async
  local function run(request)
    local chat = panel.chat()
    if not (chat and chat.card and panel.shows_end(chat)) then
      return attention.jump()
    end
    local choices = chat.card.choices
    if not next(choices) then
      async.abort(chat.card.where)
    end
    chat:answer(request.text and choices[worded] or choices[plain], request.text)
  end
  return { desc = desc, run = run }
end

M.open = {
  desc = 'Open the chat, and go to its input',
  --- @async
  run = function()
    chats.open('input')
  end,
}

M.close = { desc = 'Close the chat; its session goes on', run = panel.close }

M.toggle = {
  desc = 'Open or close the chat',
  --- @async
  run = function(request)
    local action = request.range and M.selection or panel.chat() and M.close or M.open
    action.run(request)
  end,
}

M.new = {
  desc = 'Begin a new session',
  --- @async
  run = function(request)
    local chat = chats.show(chats.get(nil), 'insert')
    if request.text then
      settings.agent(chat, request.text)
    end
  end,
  complete = function()
    return settings.values('agent')
  end,
}

M.selection = sender('Send the selected lines', function(buf, request, cwd)
  local lnum = vim.fn.line('.', vim.fn.bufwinid(buf))
  local range = request.range or { lnum, lnum }
  return context.lines(buf, range, cwd), range
end)

M.buffer = sender('Send the buffer', function(buf, _, cwd)
  return context.lines(buf, nil, cwd)
end)

M.diagnostics = sender("Send the buffer's diagnostics", function(buf, request, cwd)
  return context.diagnostics(not request.bang and buf or nil, request.range, cwd),
    not request.bang and request.range or nil
end)

M.quickfix = sender('Send the quickfix list', function(_, _, cwd)
  return context.quickfix(cwd)
end)

M.prompt = {
  desc = 'Send a prompt',
  --- @async
  run = function(request)
    if request.range then
      M.selection.run(request)
    elseif request.text then
      prompt.send(request.text)
    else
      chats.open('insert')
    end
  end,
}

M.steer = {
  desc = 'Add a message to the running turn',
  --- @async
  run = function(request)
    local chat = allowing(current(), 'steer')
    if request.text or chat.input:is_empty() then
      prompt.send(request.text or ui.input('Tell the agent: '), 'steer')
    else
      prompt.submit(chat, 'steer')
    end
  end,
}

M.withdraw = {
  desc = 'Take a queued prompt back into the input',
  --- @async
  run = function()
    local chat = chats.open()
    local queue = chat.session and chat.session.queue or {}
    if not queue[1] then
      async.abort('no prompt is queued')
    end
    local queued = #queue == 1 and queue[1]
      or ui.select('Withdraw', queue, function(each)
        return text.fit(each.title)
      end)
    prompt.withdraw(chat, queued.turnId)
  end,
}

M.swap = {
  desc = 'Bring back the draft that is set aside',
  --- @async
  run = function()
    if not chats.open('input').input:swap() then
      async.abort('no draft is set aside')
    end
  end,
}

M.interrupt = simple('Interrupt the running turn, or cancel a wait', 'interrupt')
M.stop = simple('Stop the agent and all that it started', 'stop')
M.compact = simple('Have the agent summarise its context', 'compact')

M.resume = {
  desc = 'Run the held prompts, or go on with the workflow',
  --- @async
  run = function()
    local chat = current()
    local session = chat:call('get').session
    chat:call(sessions.resumable(session) and 'resumeWorkflow' or 'resume')
  end,
}

M.retry = {
  desc = 'Go on with a failed turn: now, at the reset, or on another agent',
  --- @async
  run = function(request)
    retry.run(allowing(current(), 'retry'), request.text)
  end,
  complete = function()
    return vim.list_extend({ 'reset' }, settings.values('agent'))
  end,
}
M.limits = { desc = "Show how much of each agent's usage limits is used", run = limits.show }

M.approve = answer('Allow what the agent asks', 'yes')
M.deny = answer('Deny what the agent asks', 'no', 'no_more')
M.jump = { desc = 'Go to the session that needs you', run = attention.jump }

M.agent = setting('Choose the agent, or hand the session over', 'agent')
M.model = setting('Choose the model', 'model')
M.effort = setting('Choose the reasoning effort', 'effort')
M.mode = setting('Choose what the agent may do unasked', 'mode')

M.sessions = { desc = 'Open an earlier session', run = history.sessions }
M.search = { desc = 'Search all sessions', run = history.search }
M.archive = { desc = 'Search the archive', run = history.archive }

--- @param desc string
--- @param run async fun(chat: threadls.Chat, request: threadls.Request)
--- @return threadls.Action
local function on_chat(desc, run)
  return {
    desc = desc,
    --- @async
    run = function(request)
      run(chats.open(), request)
    end,
  }
end

M.fork = on_chat('Continue in a copy of the session', history.fork)
M.fork.complete = function()
  return { 'turn' }
end
M.delete = on_chat('Delete the session', history.delete)
M.locations = on_chat("Put the calls' files in the quickfix list", navigate.locations)

--- @async
M.rename = on_chat('Rename the session', function(chat, request)
  local title = ui.input('Title: ', { given = request.text, default = chat.session and text.fit(chat.session.title) })
  sessions.update(chat:call('rename', { title = title }).session)
end)

M.export = on_chat('Export the session', history.export)
M.export.complete = function(lead)
  return vim.list_extend(vim.fn.getcompletion(lead, 'file'), history.formats)
end

--- An action on the session's files, which leaves a hidden chat hidden.
--- @param desc string
--- @param run async fun(chat: threadls.Chat, request: threadls.Request)
--- @param words? string[] What may follow its name.
--- @return threadls.Action
local function on_files(desc, run, words)
  return {
    desc = desc,
    --- @async
    run = function(request)
      run(current(), request)
    end,
    complete = function()
      return words or {}
    end,
  }
end

--- @async
M.next = on_files('Go to the next change to review', function(chat)
  hunks.jump(chat, 1)
end)

--- @async
M.previous = on_files('Go to the previous change to review', function(chat)
  hunks.jump(chat, -1)
end)

M.changes = on_files('Put the changes in the quickfix list', list.open, { 'last', 'turn' })
M.preview = on_files('Show the change under the cursor', hunks.preview)
M.diff = on_files('Compare a changed file with its original', hunks.diff)
M.keep = on_files('Keep the change under the cursor', hunks.keep, hunks.scopes)
M.revert = on_files('Revert the change under the cursor', hunks.revert, hunks.scopes)
M.comment = on_files('Comment on a change or on lines, for the agent', comments.add)
M.reject = on_files('Revert the change under the cursor, and say why', comments.reject)
M.comments = on_files('List, send or withdraw the comments', comments.run, comments.verbs)
M.blame = { desc = 'Show the turn that wrote this line', run = blame.run }
M.rewind = on_files('Take files and conversation back', rewind.rewind, { 'last' })
M.undo = on_files('Undo a revert, a rewind, an apply or a discard', rewind.undo)
M.checkpoint = on_files('Make a checkpoint to rewind to', rewind.checkpoint)

--- @async
M.verify = on_chat('Run the gates now', function(chat, request)
  ui.info('verifying…')
  local results = chat:call('verify', { gates = request.text and vim.split(request.text, '%s+') }).results
  local unpassed = vim
    .iter(results)
    :map(function(result)
      return result.status ~= 'passed' and result.name or nil
    end)
    :join(', ')
  if unpassed == '' then
    ui.info(text.count(#results, 'gate') .. ' passed')
  else
    ui.warn(ui.fit('not passed: ' .. unpassed))
  end
end)

M.worktree = {
  desc = 'Begin, apply or discard work in a worktree',
  run = worktree.run,
  complete = function()
    return worktree.verbs
  end,
}

M.attempts = { desc = 'Start several attempts at one task', run = attempts.start }
M.compare = {
  desc = 'Compare attempts, and pick one',
  run = attempts.compare,
  complete = function()
    return attempts.verbs
  end,
}

--- An action on a part of the inventory.
--- @param desc string
--- @param run async fun(request: threadls.Request)
--- @param section string
--- @return threadls.Action
local function on_part(desc, run, section)
  return {
    desc = desc,
    run = run,
    complete = function()
      return inventory.names(section)
    end,
  }
end

M.preset = on_part('Begin a session from a preset', launch.preset, 'presets')
M.workflow = on_part('Run a workflow', launch.workflow, 'workflows')
M.enable = on_part('Enable an extension, after showing what it brings', extensions.enable, 'extensions')
M.disable = on_part('Disable an extension', extensions.disable, 'extensions')
M.inventory = { desc = 'List the hooks, skills, presets and other additions', run = inventory.show }
M.reload = { desc = 'Apply the configuration and the extensions now', run = inventory.reload }

M.usage = { desc = 'Show tokens and their estimated cost', run = usage.show, complete = usage.complete }

M.connect = {
  desc = "Bring review, rewind and approvals to an agent's own terminal UI",
  run = connections.connect,
  complete = connections.agents,
}
M.disconnect = {
  desc = "Take threadls's hooks out of an agent's settings",
  run = connections.disconnect,
  complete = connections.agents,
}

M.menu = {
  desc = 'Choose an action',
  --- @async
  run = function(request)
    local session = (chats.current() or {}).session
    local names = vim.tbl_filter(function(name)
      return name ~= 'menu' and not sessions.is_elsewhere(session, name)
    end, vim.tbl_keys(M))
    table.sort(names)
    local name = ui.select('threadls', names, function(each)
      return ('%-12s %s'):format(each, M[each].desc)
    end)
    M[name].run(request)
  end,
}

return M
