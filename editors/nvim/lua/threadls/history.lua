--- Finds, copies, exports and deletes sessions.
local async = require('threadls.async')
local attempts = require('threadls.attempts')
local chats = require('threadls.chats')
local client = require('threadls.client')
local line = require('threadls.draw.line')
local panel = require('threadls.panel')
local sessions = require('threadls.sessions')
local text = require('threadls.text')
local ui = require('threadls.ui')

local M = {}

--- The facts of rows are padded to the same width, up to this.
local ALIGNED = 44

--- A row has its facts first, so that no picker cuts them off, however long the text after them is.
--- @alias threadls.Row fun(item: table): string, string

--- Has the user pick from what a command lists, a page at a time.
--- @async
--- @param command 'list'|'search'
--- @param args table
--- @param row threadls.Row
--- @param arrange? fun(items: table[]): table[]
--- @return table
local function pick(command, args, row, arrange)
  local more, found = {}, {}
  while true do
    local page = client.call(command, args)
    vim.list_extend(found, page.sessions or page.hits)
    local items = arrange and arrange(found) or found
    if page.notice then
      ui.info(page.notice)
    end
    local prompt = page.hits and 'Search hits' or 'Sessions'
    prompt = prompt .. (page.incomplete and ' (history is still being indexed)' or '')
    if not items[1] then
      async.abort(
        prompt:lower():gsub('^[%a ]*%a', 'no %0') .. (args.all and '' or ' here; :Threadls! looks everywhere')
      )
    end
    local choices = vim.list_extend(vim.list_slice(items), { page.nextCursor and more })
    local width = vim.iter(items):fold(0, function(most, item)
      return math.max(most, math.min(vim.api.nvim_strwidth((row(item))), ALIGNED))
    end)
    local choice = ui.select(prompt, choices, function(item)
      if item == more then
        return 'More…'
      end
      local facts, words = row(item)
      facts = facts .. (' '):rep(width - vim.api.nvim_strwidth(facts)) .. '  '
      return facts .. text.fit(words, math.max(30, vim.o.columns - vim.api.nvim_strwidth(facts) - 6))
    end)
    if choice ~= more then
      return choice
    end
    args.cursor = page.nextCursor
  end
end

--- @param all? boolean
--- @param args table
--- @return table
local function scoped(all, args)
  return vim.tbl_extend('error', args, all and { all = true } or { cwd = vim.fn.getcwd() })
end

--- Puts the attempts at each task together, in the place of the first of them, under a row for the whole group.
--- @param listed threadls.Session[]
--- @return (threadls.Session|{ group: threadls.Session[] })[]
local function group_attempts(listed)
  local rows, groups = {}, {}
  for _, session in ipairs(listed) do
    local id = session.attempt and session.attempt.groupId
    if id and groups[id] then
      table.insert(groups[id], session)
    elseif id then
      groups[id] = { session }
      table.insert(rows, { group = groups[id] })
    else
      table.insert(rows, session)
    end
  end
  local all = {}
  for _, row in ipairs(rows) do
    table.sort(row.group or {}, function(a, b)
      return a.attempt.number < b.attempt.number
    end)
    vim.list_extend(all, { row, unpack(row.group or {}) })
  end
  return all
end

--- @async
--- @param request threadls.Request
function M.sessions(request)
  local function row(each)
    local session = each.group and each.group[1] or each
    local attempt, title = session.attempt, session.title ~= '' and session.title or 'Untitled'
    local folder = request.bang and vim.fs.basename(session.worktree and session.worktree.origin or session.cwd)
    if each.group then
      return text.fit(text.facts('compare ' .. text.count(attempt.of, 'attempt'), folder)), title
    end
    local facts = text.facts(
      sessions.state(session) ~= 'idle' and sessions.state(session),
      text.ago(session.updatedAt),
      sessions.place(session) or sessions.actor(session),
      sessions.model(session),
      session.forkedFrom and 'fork',
      not attempt and session.worktree and 'worktree',
      attempt and not session.worktree and 'discarded',
      not attempt and folder
    )
    return text.fit(facts), attempt and ('↳ attempt %d'):format(attempt.number) or title
  end
  local chosen = request.text and client.call('get', { sessionId = request.text }).session
    or pick('list', scoped(request.bang, {}), row, group_attempts)
  if chosen.group then
    attempts.show(chosen.group[1].id)
  else
    chats.show(chats.get(chosen.id), 'input')
  end
end

--- A hit in the archive is pulled before it is shown.
--- @async
--- @param request threadls.Request
--- @param archive? boolean
local function search(request, archive)
  local query = request.text or ui.input(archive and 'Search the archive: ' or 'Search sessions: ')
  local hit = pick('search', scoped(request.bang, { query = query, limit = 50, archive = archive }), function(each)
    local from = each.archived and each.archived.user .. '@' .. each.archived.machine
    local facts = text.facts(each.rewound and 'rewound', each.kind, text.ago(each.at), each.agent, from)
    return text.fit(facts), ('%s  (%s)'):format(text.fit(each.excerpt, 100), each.title)
  end)
  local pulled = hit.archived and client.call('pullArchive', { key = hit.archived.key })
  if pulled and not pulled.wasHere then
    ui.info(pulled.summary)
  end
  local chat = chats.show(chats.get(pulled and pulled.session.id or hit.sessionId), 'chat')
  if chat.session and chat.session.epoch == hit.epoch then
    chat:reveal(hit.seq, query)
  end
end

--- @async
--- @param request threadls.Request
function M.search(request)
  search(request)
end

--- @async
--- @param request threadls.Request
function M.archive(request)
  search(request, true)
end

--- @async
--- @param chat threadls.Chat
--- @return integer # The first event of the turn that the user picks.
local function choose_turn(chat)
  local turns = vim.iter(chat:call('checkpoints').checkpoints):rev():filter(function(point)
    return point.turnId ~= nil
  end)
  turns = turns:totable()
  return ui.select('Fork up to', turns[1] and turns or async.abort('there is no turn yet'), function(turn)
    return text.facts(turn.rewound and 'rewound', text.ago(turn.at)) .. '  ' .. text.fit(turn.title or '', 60)
  end).seq
end

--- The copy ends with the turn that the user picks or, in the chat window, the one under the cursor.
--- @async
--- @param chat threadls.Chat
--- @param request threadls.Request
function M.fork(chat, request)
  local seq
  if request.text then
    seq = request.text == 'turn' and choose_turn(chat) or async.abort('only "turn" may follow fork')
  elseif vim.api.nvim_get_current_buf() == chat.view.buf then
    local _, entry = chat.view:at(vim.fn.line('.'))
    seq = entry and entry.item.seq and math.floor(entry.item.seq)
  end
  chats.show(chats.get(chat:call('fork', { atSeq = seq }).session.id), 'input')
end

local extensions = { markdown = 'md', html = 'html', json = 'json' }

M.formats = { 'markdown', 'html', 'json', 'codex', 'claude', 'pi' }

--- @async
--- @param chat threadls.Chat
--- @param request threadls.Request
function M.export(chat, request)
  local id = chat:call('get').session.id
  local target = request.text or ui.select('Export as', M.formats)
  local args = { overwrite = request.bang or nil }
  if not vim.list_contains(M.formats, target) then
    args.path = target
  elseif extensions[target] then
    local default = ('session-%s.%s'):format(id:sub(-8), extensions[target])
    args.format, args.path = target, ui.input('Export to: ', { default = default, completion = 'file' })
  else
    args.format = target
  end
  args.path = args.path and vim.fs.abspath(args.path)
  if args.path and not request.bang and vim.uv.fs_stat(args.path) then
    async.abort('that file exists; :Threadls! export replaces it')
  end
  local result = chat:call('export', args)
  if result.resumeCommand then
    ui.info(('%s Continue with: %s'):format(result.summary, result.resumeCommand))
  else
    local redacted = result.redacted > 0 and (', with %s hidden'):format(text.count(result.redacted, 'secret')) or ''
    ui.info('exported to ' .. vim.fn.fnamemodify(result.path, ':~:.') .. redacted)
  end
end

--- @async
--- @param chat threadls.Chat
function M.delete(chat)
  local title = chat:call('get').session.title
  panel.confirm(chat, 'Delete this session?', line.split(text.fit(title)), 'delete')
  chat:call('delete')
  chats.discard(chat)
end

return M
