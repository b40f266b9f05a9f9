--- Folds a session's events into blocks. It knows nothing of buffers.
---
--- Pages of history come newest first, so the end of a call may be seen before its start. Each event
--- fills in its part of a block, and the block takes its place once its first event is known.
local Stream = require('threadls.stream')
local text = require('threadls.text')

--- @class threadls.Block
--- @field kind 'prompt'|'answer'|'thinking'|'call'|'plan'|'gate'|'repair'|'note'|'warning'|'ending'
--- @field seq? number Its place, once it has one.
--- @field last_seq? integer The event that ended it.
--- @field parent? threadls.Block The call whose subagent made it.
--- @field children threadls.Block[]
--- @field stream threadls.Stream Its text, or a call's output.
--- @field data table The data of its events, merged.
--- @field began? number
--- @field ended? number
--- @field of_run? boolean The plan is the steps of a workflow.
--- @field asked? integer The event that last asked for a call's approval.
--- @field answered? integer The event that last answered that.

--- @class threadls.Conversation
--- @field blocks threadls.Block[] Oldest first, without those of subagents.
--- @field changed table<threadls.Block, true> Those of `blocks` to draw again. The view empties it.
--- @field running table<threadls.Block, true> Calls that have not ended.
--- @field first_seq integer
--- @field last_seq integer
--- @field turns table<string, number> When each turn began.
--- @field unstarted table<string, table> The data of prompts that were queued, by turn.
--- @field gate? threadls.Event The latest start or end of a gate.
--- @field rewinds? threadls.Rewind[] Those in force. Without them, every one in the events counts.
--- @field private seen_rewinds threadls.Rewind[]
--- @field package named table<string, threadls.Block>
local Conversation = {}
Conversation.__index = Conversation

local KEPT_OUTPUT = 64 * 1024

--- @param rewinds? threadls.Rewind[]
--- @return threadls.Conversation
function Conversation.new(rewinds)
  local self = { blocks = {}, changed = {}, running = {}, turns = {}, named = {}, rewinds = rewinds, seen_rewinds = {} }
  self.first_seq, self.last_seq, self.unstarted = 1, 0, {}
  return setmetatable(self, Conversation)
end

--- @return threadls.Block
local function new_block(kind, content, data)
  return { kind = kind, children = {}, stream = Stream.new(content), data = data or {} }
end

--- @package
--- @param kind string
--- @param id string
--- @return threadls.Block
function Conversation:block(kind, id)
  local name = kind .. ' ' .. id
  self.named[name] = self.named[name] or new_block(kind)
  return self.named[name]
end

--- Marks a block as changed.
--- @param block threadls.Block
function Conversation:touch(block)
  if block.parent then
    self:touch(block.parent)
  elseif block.seq then
    self.changed[block] = true
  end
end

--- @package
--- @param block threadls.Block
--- @param at { seq: number, parentCallId?: string }
function Conversation:place(block, at)
  if not block.seq then
    local parent = at.parentCallId and self:block('call', at.parentCallId)
    block.seq, block.parent = at.seq, parent ~= block and parent or nil
    local siblings = block.parent and block.parent.children or self.blocks
    local low, high = 1, #siblings + 1
    while low < high do
      local middle = math.floor((low + high) / 2)
      if siblings[middle].seq <= at.seq then
        low = middle + 1
      else
        high = middle
      end
    end
    table.insert(siblings, low, block)
    if siblings[low + 1] then
      self:touch(siblings[low + 1]) -- The space above a block depends on the one before.
    end
  end
  self:touch(block)
end

--- @type table<string, fun(self: threadls.Conversation, event: threadls.Event, data: table)>
local folds = {}

--- @param kind 'note'|'warning'
--- @param describe fun(data: table): string?
local function remark(kind, describe)
  return function(self, event, data)
    local words = describe(data)
    if words then
      self:place(new_block(kind, words), event)
    end
  end
end

--- @param self threadls.Conversation
--- @param kind string
--- @param event threadls.Event
local function end_prose(self, kind, event)
  local block, data = self:block(kind, event.data.itemId), event.data
  block.data, block.last_seq = data, event.seq
  if data.blob and block.stream.size == data.blob.size then
    block.data = { partial = data.partial } -- The event is cut, but all of the text was streamed.
  else
    block.stream:finish(data.discarded and '' or data.text)
  end
  if block.seq or block.stream:read():find('%S') then
    self:place(block, event)
  end
end

--- The block is placed once both events of an approval are known, and only for a confirmation:
--- any other approval shows in its call.
--- @param self threadls.Conversation
--- @param event threadls.Event
local function note_confirmation(self, event)
  local block = self:block('note', event.data.approvalId)
  block.data[event.type] = { seq = event.seq, kind = event.data.kind }
  if event.data.decision then
    local verdict = ({ allow = 'Approved', deny = 'Denied' })[event.data.decision] or 'Not answered'
    block.stream:finish(text.facts(verdict .. ': ' .. event.data.title, event.data.reason))
  end
  local requested, resolved = block.data['approval.requested'], block.data['approval.resolved']
  if requested and resolved and requested.kind == 'confirm' then
    self:place(block, resolved)
  end
end

folds['session.created'] = function(self, event, data)
  if data.parentId then
    local words = ('%s session %s'):format(data.depth and 'Delegated by' or 'A step of', data.parentId:sub(-8))
    self:place(new_block('note', words, { session = data.parentId }), event)
  end
end

folds['prompt.queued'] = function(self, event, data)
  self.unstarted[event.turnId] = not self.turns[event.turnId] and data or nil
end

folds['step.started'] = function(self, event)
  local plan = self:block('plan', event.turnId)
  plan.of_run = true
  self:touch(plan)
end

folds['turn.started'] = function(self, event, data)
  self.turns[event.turnId or ''], self.unstarted[event.turnId or ''] = text.seconds(event.at), nil
  if data.origin == 'agent' then
    self:place(new_block('note', 'The agent goes on by itself.'), event)
  elseif data.origin == 'repair' then
    self:place(new_block('repair', data.prompt, data), event)
  else
    self:place(new_block('prompt', data.prompt, data), event)
  end
end

folds['turn.completed'] = function(self, event, data)
  local block = new_block('ending', nil, data)
  block.began, block.ended = self.turns[event.turnId or ''], text.seconds(event.at)
  self:place(block, event)
end

folds['message.completed'] = function(self, event, data)
  if data.role == 'assistant' then
    end_prose(self, 'answer', event)
  elseif data.role == 'user' then
    self:place(new_block('prompt', data.text, data), event)
  end
end

folds['thinking.completed'] = function(self, event)
  end_prose(self, 'thinking', event)
end

folds['plan.updated'] = function(self, event, data)
  local block = self:block('plan', (event.turnId or '') .. (event.parentCallId or ''))
  if event.seq > (block.last_seq or 0) then
    block.data, block.last_seq = data, event.seq
    self:place(block, event)
  end
end

folds['tool.started'] = function(self, event, data)
  local block = self:block('call', data.callId)
  block.data.title, block.data.command, block.data.locations = data.title, data.command, data.locations
  if data.kind == 'agent' and type(data.input) == 'table' and type(data.input.sessionId) == 'string' then
    block.data.session = data.input.sessionId
  end
  block.began = block.began or text.seconds(event.at)
  self.running[block] = not block.ended or nil
  self:place(block, event)
end

folds['tool.backgrounded'] = function(self, _, data)
  local block = self:block('call', data.callId)
  block.data.background = true
  self:touch(block)
end

folds['tool.completed'] = function(self, event, data)
  local block = self:block('call', data.callId)
  block.data = vim.tbl_extend('force', block.data, data)
  block.ended, block.last_seq = text.seconds(event.at), event.seq
  block.stream:finish(data.output)
  self.running[block] = nil
  self:touch(block)
end

folds['approval.requested'] = function(self, event, data)
  note_confirmation(self, event)
  if data.callId then
    local block = self:block('call', data.callId)
    block.asked = math.max(block.asked or 0, event.seq)
    self:touch(block)
  end
  if data.kind == 'plan' then
    self:place(new_block('answer', data.detail, data), { seq = event.seq })
  end
end

folds['approval.resolved'] = function(self, event, data)
  note_confirmation(self, event)
  if data.callId then
    local block = self:block('call', data.callId)
    block.answered = math.max(block.answered or 0, event.seq)
    block.began = math.max(block.began or 0, text.seconds(event.at)) -- The wait is not the call's time.
    block.data.reason = data.reason
    self:touch(block)
  end
  if data.answers and next(data.answers) then
    local answers = vim.iter(vim.spairs(data.answers)):map(function(_, labels)
      return table.concat(labels, ', ')
    end)
    self:place(new_block('note', data.title .. ' › ' .. answers:join(' › ')), event)
  end
end

folds['policy.decided'] = function(self, _, data)
  if data.decision == 'deny' then
    self:block('call', data.callId).data.reason = data.reason
  end
end

folds['session.configured'] = remark('note', function(data)
  return 'Now ' .. text.facts(data.agent, data.model, data.effort, data.mode and data.mode .. ' mode')
end)

folds['session.forked'] = remark('note', function(data)
  return 'Forked from ' .. data.from:sub(-8)
end)

folds['agent.bound'] = remark('note', function(data)
  return data.report and 'Handed over to ' .. data.agent
end)

folds['context.compacted'] = remark('note', function()
  return 'The agent compacted its context.'
end)

folds['agent.retrying'] = remark('warning', function(data)
  return ('Retrying (%d): %s'):format(data.attempt, data.cause.message)
end)

folds['notice'] = remark('warning', function(data)
  return data.text
end)

folds['checkpoint.taken'] = function(self, event, data)
  if data.error then
    local when = data.kind == 'named' and '' or (' %s this turn'):format(data.kind)
    self:place(new_block('warning', ('There is no checkpoint%s: %s.'):format(when, data.error)), event)
  elseif data.kind == 'named' then
    self:place(new_block('note', 'Checkpoint ' .. text.fit(data.name)), event)
  elseif data.files then
    local saved = data.userSaved and data.userSaved[1] and 'not by the agent: ' .. text.files(data.userSaved)
    local shared = data.shared and 'another session worked here too'
    local words = text.facts('Changed ' .. text.count(data.files, 'file'), saved, shared, ':Threadls changes')
    self:place(new_block('note', words), event)
  end
end

folds['verification.started'] = function(self, event)
  self.gate = self.gate and self.gate.seq > event.seq and self.gate or event
end

folds['verification.completed'] = function(self, event, data)
  folds['verification.started'](self, event, data)
  self:place(new_block('gate', data.output, data), event)
end

local restores = {
  revert = 'Reverted changes in',
  rewind = 'Rewound',
  applyWorktree = 'Brought back changes in',
  sendBack = 'Sent back the conflicts in',
}

folds['restore.started'] = remark('note', function(data)
  local parts = { data.rewind and 'the conversation' }
  parts[#parts + 1] = data.blob and 'many files' or data.paths[1] and text.files(data.paths)
  return ('%s %s'):format(restores[data.action] or 'Restored', parts[1] and table.concat(parts, ' and ') or 'nothing')
end)

folds['restore.completed'] = remark('warning', function(data)
  return data.error
end)

folds['worktree.created'] = remark('note', function(data)
  return data.undoes and 'Restored the worktree'
    or 'In a worktree of ' .. text.fit(vim.fn.fnamemodify(data.origin, ':~'))
end)

folds['worktree.prepared'] = remark('note', function()
  return 'The worktree is set up.'
end)

folds['worktree.removed'] = remark('note', function(data)
  local now = 'Discarded the worktree. Now in ' .. text.fit(vim.fn.fnamemodify(data.cwd, ':~'))
  return text.facts(now, data.undoId and ':Threadls undo')
end)

folds['worktree.committed'] = remark('note', function(data)
  return ('Committed on the new branch %s, as %s'):format(text.fit(data.branch), data.commit:sub(1, 8))
end)

folds['workspace.moved'] = remark('note', function(data)
  return 'The project has moved to ' .. text.fit(vim.fn.fnamemodify(data.to, ':~'))
end)

--- Adds events that lie just before or just after those that it has.
--- @param events threadls.Event[] Oldest first.
function Conversation:add(events)
  for _, event in ipairs(events) do
    if event.type == 'session.rewound' then
      table.insert(self.seen_rewinds, { toSeq = event.data.toSeq, seq = event.seq })
    end
  end
  for _, event in ipairs(events) do
    self.first_seq = self.last_seq == 0 and event.seq or math.min(self.first_seq, event.seq)
    self.last_seq = math.max(self.last_seq, event.seq)
    local fold = folds[event.type]
    if fold and not self:taken_back(event.seq) then
      fold(self, event, event.data)
    end
  end
end

--- @private
--- @param seq integer
--- @return boolean
function Conversation:taken_back(seq)
  for _, rewind in ipairs(self.rewinds or self.seen_rewinds) do
    if rewind.toSeq < seq and seq < rewind.seq then
      return true
    end
  end
  return false
end

--- Adds words that are no part of the session.
--- @param kind string A note or a warning.
--- @param words string
function Conversation:aside(kind, words)
  self:place(new_block(kind, words), { seq = self.last_seq + 0.5 })
end

local delta_kinds = { message = 'answer', thinking = 'thinking', toolOutput = 'call' }

--- @param delta threadls.Delta
function Conversation:stream(delta)
  local kind = delta_kinds[delta.kind]
  local block = kind and self:block(kind, delta.itemId)
  if not block or block.last_seq then
    return
  end
  block.stream:write(delta.offset, delta.text)
  if kind == 'call' then
    block.stream:trim(KEPT_OUTPUT)
    self:touch(block)
  else
    self:place(block, { seq = self.last_seq + 0.5, parentCallId = delta.parentCallId })
  end
end

--- Returns the main agent's to-do list in a turn.
--- @param turn_id string
--- @return threadls.Step[]
function Conversation:steps(turn_id)
  local plan = self.named['plan ' .. turn_id]
  return plan and plan.data.steps or {}
end

--- Calls `visit` with every block in order, those of subagents included.
--- @param visit fun(block: threadls.Block)
--- @param blocks? threadls.Block[]
function Conversation:each(visit, blocks)
  for _, block in ipairs(blocks or self.blocks) do
    visit(block)
    self:each(visit, block.children)
  end
end

--- Returns the block that shows an event, or else the last one before it.
--- @param seq integer
--- @return threadls.Block?
function Conversation:find(seq)
  local exact, before
  self:each(function(block)
    exact = (block.seq == seq or block.last_seq == seq) and block or exact
    before = not block.parent and block.seq <= seq and block or before
  end)
  return exact or before
end

return Conversation
