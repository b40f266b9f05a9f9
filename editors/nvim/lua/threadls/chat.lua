--- One session as this editor shows it: its two buffers, its history and its subscription.
--- A new chat has no session until its first prompt.
local api = vim.api
local Conversation = require('threadls.conversation')
local Input = require('threadls.input')
local View = require('threadls.view')
local approval = require('threadls.approval')
local async = require('threadls.async')
local client = require('threadls.client')
local frame = require('threadls.draw.frame')
local sessions = require('threadls.sessions')

--- @class threadls.Chat
--- @field id? string
--- @field session? threadls.Session
--- @field settings threadls.Settings For the session that it will start.
--- @field starting? boolean
--- @field conversation threadls.Conversation
--- @field view threadls.View
--- @field input threadls.Input
--- @field has_older? boolean
--- @field trouble? string Why it could not be loaded.
--- @field card? threadls.Card The one that is drawn, which is the only one that a key can answer.
--- @field on_card? fun() Called when `card` has come or gone.
--- @field private confirmation? threadls.Card A question of the plugin's own.
--- @field private resting? boolean A card has just been answered.
--- @field private epoch? integer Set once it is loaded.
--- @field private loading? table Identifies the latest load.
--- @field private paging? boolean
local Chat = {}
Chat.__index = Chat

local FIRST_PAGE, PAGE = 100, 250

--- After an answer the next card waits this long, so that a key pressed twice does not answer it unseen.
local REST_MS = 300

--- @param role string
--- @return integer
local function new_buffer(role)
  local buf = api.nvim_create_buf(false, true)
  -- The process id keeps it from clashing with a name that :mksession saved in an earlier run.
  api.nvim_buf_set_name(buf, ('threadls://%d.%d/%s'):format(vim.uv.os_getpid(), buf, role))
  vim.bo[buf].modeline, vim.b[buf].threadls = false, true
  return buf
end

--- @param session threadls.Session
--- @return threadls.Rewind[]? # Nil for an agent's own file, whose rewinds are only in its events.
local function rewinds(session)
  return session.rewinds or not session.file and {} or nil
end

--- @return threadls.Chat
function Chat.new()
  local self = setmetatable({ settings = {}, conversation = Conversation.new() }, Chat)
  local buf = new_buffer('chat')
  vim.bo[buf].undolevels = -1
  vim.bo[buf].formatlistpat = [[^\s*\(•\|\d\+[.)]\) ]] -- A wrapped item hangs.
  self.input = Input.new(new_buffer('input'))
  self.view = View.new(buf, self.conversation, function()
    self:choose_card()
    return { header = frame.header(self), footer = frame.footer(self), cwd = self:cwd() }
  end)
  return self
end

--- @return string
function Chat:cwd()
  return self.session and self.session.cwd or vim.fn.getcwd()
end

--- Runs a command on the session.
--- @async
--- @param name string
--- @param args? table
--- @return any
function Chat:call(name, args)
  if not self.id then
    async.abort('there is no session yet; send a prompt first')
  end
  return client.call(name, vim.tbl_extend('error', args or {}, { sessionId = self.id }))
end

--- Returns the whole of a field that was cut.
--- @async
--- @param blob threadls.Blob
--- @return string
function Chat:read(blob)
  local parts, offset = {}, 0
  repeat
    local part = self:call('blob', { id = blob.id, offset = offset })
    table.insert(parts, vim.base64.decode(part.data))
    offset = offset + #parts[#parts]
  until not part.hasMore
  return table.concat(parts)
end

--- @package
function Chat:choose_card()
  local before = self.card
  local waiting = not self.resting and self.session and self.session.approvals[1]
  if self.confirmation or not waiting then
    self.card = self.confirmation
  elseif not self.card or self.card.id ~= waiting.approvalId then
    self.card = approval.card(self.session, waiting)
  end
  if self.card ~= before and self.on_card then
    self.on_card()
  end
end

--- Asks a question of the plugin's own, in a card. A no ends the run.
--- @async
--- @param title string
--- @param body threadls.Line[]
--- @param verb? string What a yes does.
--- @param more? string What the other yes does.
--- @return boolean # The answer was the other yes.
function Chat:confirm(title, body, verb, more)
  return async.await(function(callback)
    local function choice(label, result)
      return label and {
        label = label,
        run = function()
          callback(result)
        end,
      }
    end
    local choices = { yes = choice(verb, false), yes_more = choice(more, true) }
    choices.no = { label = 'cancel', run = function() end }
    self.confirmation = { title = title, body = body, choices = choices }
    self.view:draw()
  end)
end

--- Answers the card that is drawn.
--- @async
--- @param choice threadls.Choice
--- @param words? string
function Chat:answer(choice, words)
  self.resting, self.confirmation = true, nil
  self:choose_card()
  vim.defer_fn(function()
    self.resting = false
    self.view:request()
  end, REST_MS)
  self.view:request()
  choice.run(words)
end

--- @return boolean
function Chat:needs_load()
  return self.id ~= nil and not self.epoch and not self.loading
end

--- Shows the newest page of the session, and follows it from there.
--- @async
--- @return threadls.Error?
function Chat:load()
  local this = {}
  self.loading, self.epoch = this, nil
  local got, err = client.try('get', { sessionId = self.id })
  local page
  if got then
    sessions.update(got.session)
    page, err = client.try('history', { sessionId = self.id, limit = FIRST_PAGE })
  end
  if self.loading ~= this then
    return nil
  end
  self.loading, self.trouble = nil, err and err.message
  if page then
    local asides = self.conversation.last_seq == 0 and self.conversation.blocks or {}
    self.conversation = Conversation.new(rewinds(got.session))
    self.has_older, self.epoch = page.hasMore, got.session.epoch
    self.conversation:add(page.events)
    for _, aside in ipairs(asides) do
      self.conversation:aside(aside.kind, aside.stream:read())
    end
    self.view:reset(self.conversation)
  end
  self.view:draw()
  if page then
    self:subscribe()
  end
  return err
end

--- Continues after the last event that it has.
--- @async
function Chat:subscribe()
  if not self.epoch then
    return
  end
  local args = { sessionId = self.id, afterSeq = self.conversation.last_seq, epoch = self.epoch }
  local result, err = client.try('subscribe', args)
  self.trouble = err and err.message
  if result then
    sessions.update(result.session)
  elseif client.code(err) == 'CONFLICT' then
    self:load()
  end
  self.view:request()
end

--- Loads the page before the oldest that it has, and reports whether it did.
--- @async
--- @return boolean
function Chat:load_older()
  local conversation = self.conversation
  if not self.has_older or not self.epoch then
    return false
  end
  local before = conversation.first_seq
  local page = client.try('history', { sessionId = self.id, beforeSeq = before, epoch = self.epoch, limit = PAGE })
  if not page or conversation ~= self.conversation then
    return false
  elseif before == conversation.first_seq then
    self.has_older = page.hasMore
    conversation:add(page.events)
    self.view:leave_header()
    self.view:request()
  end
  return true
end

--- Loads older pages while a window is near the top.
--- @async
function Chat:fill()
  local function near_top(win)
    return vim.fn.line('w0', win) <= 10
  end
  if self.paging then
    return
  end
  self.paging = true
  while self.has_older and vim.iter(vim.fn.win_findbuf(self.view.buf)):any(near_top) do
    if not self.view:settled() then
      async.sleep(10)
    elseif not self:load_older() then
      break
    end
    self.view:draw()
  end
  self.paging = false
end

--- Puts the cursor on an event, however far back that is.
--- @async
--- @param seq integer
function Chat:reveal(seq)
  while seq < self.conversation.first_seq and self:load_older() do
    self.view:request()
  end
  local block = self.conversation:find(seq)
  if block then
    self.view:reveal(block)
  end
end

--- Takes a live event, and reports whether it was new.
--- @param event threadls.Event
--- @return boolean
function Chat:take(event)
  if not self.epoch or event.seq ~= self.conversation.last_seq + 1 then
    return false -- It is from a subscription that `load` has replaced, or will.
  elseif event.type == 'session.rewound' and not self.conversation.rewinds then
    async.run(self.load, self)
  else
    self.conversation:add({ event })
    self.view:request()
  end
  return true
end

--- @param delta threadls.Delta
function Chat:stream(delta)
  if self.epoch then
    self.conversation:stream(delta)
    self.view:request()
  end
end

--- @param session threadls.Session
function Chat:update(session)
  self.session = session
  local rewound = session.status ~= 'broken' and not vim.deep_equal(rewinds(session), self.conversation.rewinds)
  if self.epoch and (self.epoch ~= session.epoch or rewound) then
    --- @async
    async.run(function()
      self:load()
      self:fill() -- All of the newest page may have been taken back.
    end)
  end
  self.view:request()
end

--- Redraws the times that are counting.
function Chat:tick()
  for block in pairs(self.conversation.running) do
    self.conversation:touch(block)
  end
  self.view:request()
end

function Chat:close()
  self.loading, self.epoch = nil, nil
  self.view:close()
  for _, buf in ipairs({ self.view.buf, self.input.buf }) do
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
  end
  if self.id and client.get() then
    async.run(client.try, 'unsubscribe', { sessionId = self.id })
  end
end

return Chat
