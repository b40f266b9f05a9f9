--- Keeps a buffer showing a conversation.
---
--- Events only mark blocks as changed. Frames then redraw the lines that differ, newest block first,
--- and stop when their time is up. A hidden buffer is not drawn at all.
---
---   events  ||||||||||||||||||||        |
---   frames  #    #    #    #    #       #
local api = vim.api
local blocks = require('threadls.draw.block')
local syntax = require('threadls.draw.syntax')

--- @class threadls.Frame
--- @field header threadls.Line[] At least one line.
--- @field footer threadls.Line[] Likewise.
--- @field cwd string

--- @class threadls.View
--- @field buf integer
--- @field private frame fun(): threadls.Frame
--- @field private conversation threadls.Conversation
--- @field private canvas threadls.Canvas
--- @field private drawn table<threadls.Block|'header'|'footer', threadls.Line[]>
--- @field private timer uv.uv_timer_t
--- @field private last_frame integer
--- @field private wanted? threadls.Block To show once all is drawn.
local View = {}
View.__index = View

local FRAME_MS = 33
local BUDGET_NS = 3e6

--- A frame that adds more lines than this leaves colouring to the next, so code that rushes past is never parsed.
local RUSH_LINES = 10

local namespace = api.nvim_create_namespace('threadls.view')

--- @param buf integer
--- @param conversation threadls.Conversation
--- @param frame fun(): threadls.Frame
--- @return threadls.View
function View.new(buf, conversation, frame)
  local self = setmetatable({ buf = buf, frame = frame, timer = vim.uv.new_timer(), last_frame = 0 }, View)
  self:reset(conversation)
  return self
end

--- Starts again with another conversation.
--- @param conversation threadls.Conversation
function View:reset(conversation)
  self.conversation, self.wanted = conversation, nil
  self.canvas = { cwd = '', width = 80, open = {}, markdown = {}, unfinished = false }
  self.drawn = { footer = { { text = '', spans = {} } } }
  self:write(0, -1, self.drawn.footer)
end

function View:close()
  self.timer:close()
end

--- @private
--- @param first integer From 0.
--- @param last integer Exclusive.
--- @param lines threadls.Line[]
function View:write(first, last, lines)
  local buf, texts = self.buf, {}
  for i, line in ipairs(lines) do
    texts[i] = line.text
  end
  if first ~= last then
    api.nvim_buf_clear_namespace(buf, namespace, first, last)
  end
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, first, last, false, texts)
  vim.bo[buf].modifiable = false
  for i, line in ipairs(lines) do
    local row, sign = first + i - 1, line.sign or {}
    if line.sign or line.background then
      local mark = { sign_text = sign[1], sign_hl_group = sign[2], line_hl_group = line.background }
      api.nvim_buf_set_extmark(buf, namespace, row, 0, mark)
    end
    self:highlight(row, line)
  end
end

--- @private
--- @param row integer
--- @param line threadls.Line
function View:highlight(row, line)
  for _, span in ipairs(line.spans) do
    local mark = { end_col = span.to, hl_group = span.group, strict = false }
    api.nvim_buf_set_extmark(self.buf, namespace, row, span.from, mark)
  end
end

--- Colours the code that a window shows.
--- @private
--- @param win integer
function View:colour(win)
  local top, bottom = vim.fn.line('w0', win), vim.fn.line('w$', win)
  for _, first, lines in self:layout() do
    for lnum = math.max(top, first), math.min(bottom, first + #lines - 1) do
      local line = lines[lnum - first + 1]
      if syntax.colour(line) then
        self:highlight(lnum - 1, line)
      end
    end
  end
end

--- Replaces the lines of a block or an edge, and keeps `places` on the text that they were on.
--- @private
--- @param key threadls.Block|'header'|'footer'
--- @param stop integer The row after its present lines.
--- @param lines threadls.Line[]
--- @param places vim.fn.winsaveview.ret[]
function View:replace(key, stop, lines, places)
  local old, same = self.drawn[key] or {}, 0
  while old[same + 1] and vim.deep_equal(old[same + 1], lines[same + 1]) do
    same = same + 1
  end
  if same == #old and same == #lines then
    return
  end
  self:write(stop - #old + same, stop, vim.list_slice(lines, same + 1))
  local growth = #lines - #old
  for i = same + 1, math.max(#old, #lines) do
    old[i] = lines[i]
  end
  self.drawn[key] = old
  for _, place in pairs(places) do
    place.lnum = place.lnum > stop and place.lnum + growth or math.min(place.lnum, stop + growth)
    place.topline = place.topline > stop and place.topline + growth or place.topline
  end
end

--- @param win integer
--- @return boolean
function View:follows(win)
  local selecting = win == api.nvim_get_current_win() and api.nvim_get_mode().mode:find('^[vV\22]')
  return not selecting and api.nvim_win_get_cursor(win)[1] == api.nvim_buf_line_count(self.buf)
end

--- Puts a window's cursor on the last line, and that at its bottom.
--- @param win integer
function View:follow(win)
  local last = api.nvim_buf_line_count(self.buf)
  api.nvim_win_call(win, function()
    local top, room = last + 1, vim.fn.winheight(0)
    while top > 1 and room > 0 do
      top = top - 1
      room = room - api.nvim_win_text_height(win, { start_row = top - 1, end_row = top - 1 }).all
    end
    -- With 'smoothscroll', the top line may be shown from its middle.
    local skipped = math.max(0, -room) * self.canvas.width
    vim.fn.winrestview({ lnum = last, col = 0, topline = top, skipcol = skipped })
  end)
end

--- Moves windows off the header, so that they stay with their text when older blocks come in under it.
function View:leave_header()
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    api.nvim_win_call(win, function()
      vim.fn.winrestview({ lnum = math.max(2, vim.fn.line('.')), topline = math.max(2, vim.fn.line('w0')) })
    end)
  end
end

--- Draws a frame now.
function View:draw()
  if self.timer:is_closing() then
    return
  end
  self.timer:stop()
  self.last_frame = vim.uv.now()
  local wins = vim.fn.win_findbuf(self.buf)
  if not wins[1] then
    return
  end
  local deadline, frame = vim.uv.hrtime() + BUDGET_NS, self.frame()
  local all, changed, canvas = self.conversation.blocks, self.conversation.changed, self.canvas
  canvas.cwd, canvas.width = frame.cwd, api.nvim_win_get_width(wins[1]) - 2

  local places = {} --- @type table<integer, vim.fn.winsaveview.ret>
  for _, win in ipairs(wins) do
    places[win] = not self:follows(win) and api.nvim_win_call(win, vim.fn.winsaveview) or nil
  end
  local before = api.nvim_buf_line_count(self.buf)
  local row = before
  local function redraw(key, lines)
    local height = #(self.drawn[key] or {})
    if lines then
      self:replace(key, row, lines, places)
    end
    row = row - height
  end

  redraw('footer', frame.footer)
  for i = #all, 1, -1 do
    local block, lines = all[i], nil
    if changed[block] then
      canvas.unfinished = false
      lines = blocks.render(block, all[i - 1], canvas)
      changed[block] = canvas.unfinished or nil
    end
    redraw(block, lines)
    if lines and (not next(changed) or vim.uv.hrtime() > deadline) then
      break
    end
  end
  row = #(self.drawn.header or {})
  redraw('header', frame.header)

  for _, win in ipairs(wins) do
    if places[win] then
      api.nvim_win_call(win, function()
        vim.fn.winrestview(places[win])
      end)
    else
      self:follow(win)
    end
  end
  if next(changed) then
    return self:request(2)
  elseif self.wanted then
    self:go_to(self.wanted, wins[1])
  end
  if api.nvim_buf_line_count(self.buf) - before > RUSH_LINES then
    return self:request()
  end
  for _, win in ipairs(wins) do
    self:colour(win)
  end
end

--- Asks for a frame: at once after a pause, and otherwise when the next is due.
--- @param delay? integer In milliseconds.
function View:request(delay)
  if not self.timer:is_closing() and not self.timer:is_active() then
    local draw = vim.schedule_wrap(function()
      self:draw()
    end)
    -- It repeats, and so stays active, until the frame that it has scheduled stops it.
    local wait = delay or math.max(0, self.last_frame + FRAME_MS - vim.uv.now())
    self.timer:start(wait, 1000, draw)
  end
end

--- Reports whether the buffer is up to date with the conversation.
--- @return boolean
function View:settled()
  return next(self.conversation.changed) == nil
end

--- Iterates over the blocks, each with the number of its first line and its lines.
--- @return fun(): threadls.Block?, integer, threadls.Line[]
function View:layout()
  local i, lnum = 0, #(self.drawn.header or {}) + 1
  return function()
    i = i + 1
    local block = self.conversation.blocks[i]
    local lines = self.drawn[block] or {}
    lnum = lnum + #lines
    return block, lnum - #lines, lines
  end
end

--- @param lnum integer
--- @return threadls.Line? line
--- @return threadls.Block? block The innermost one.
function View:at(lnum)
  for block, first, lines in self:layout() do
    local line = lines[lnum - first + 1]
    if line then
      return line, line.block or block
    end
  end
  local footer = self.drawn.footer
  return footer[#footer - api.nvim_buf_line_count(self.buf) + lnum]
end

--- Returns the number of the first line of a block that has text.
--- @param wanted threadls.Block
--- @return integer?
function View:lnum(wanted)
  for block, first, lines in self:layout() do
    for i, line in ipairs((block == wanted or wanted.parent) and lines or {}) do
      if (line.block or block) == wanted and line.text ~= '' then
        return first + i - 1
      end
    end
  end
end

--- @private
--- @param block threadls.Block
--- @param win integer
function View:go_to(block, win)
  local lnum = self:lnum(block)
  self.wanted = nil
  if lnum then
    api.nvim_win_call(win, function()
      vim.fn.winrestview({ lnum = lnum, col = 0, topline = math.max(1, lnum - 3), skipcol = 0 })
    end)
  end
end

--- Unfolds a block and those around it, and puts the cursor there.
--- @param block threadls.Block
function View:reveal(block)
  local each = block --- @type threadls.Block?
  while each do
    self.canvas.open[each], each = true, each.parent
  end
  self.wanted = block
  self.conversation:touch(block)
  self:draw()
end

--- Folds or unfolds a block, and puts the current window's cursor on it.
--- @param block threadls.Block
function View:toggle(block)
  local open = self.canvas.open[block]
  if open == nil then
    open = block.data.diff ~= nil and block.data.status == 'ok' -- A diff is shown from the start.
  end
  self.canvas.open[block] = not open
  api.nvim_win_set_cursor(0, { self:lnum(block) or 1, 0 })
  self.conversation:touch(block)
  self:draw()
end

return View
