--- Goes to hunks, shows them, and keeps or reverts them.
local api = vim.api
local async = require('threadls.async')
local changes = require('threadls.review.changes')
local compare = require('threadls.review.compare')
local line = require('threadls.draw.line')
local panel = require('threadls.panel')
local places = require('threadls.review.places')
local rewind = require('threadls.rewind')
local text = require('threadls.text')
local ui = require('threadls.ui')

local M = {}

--- @class threadls.Spot
--- @field all threadls.Changes
--- @field buf integer
--- @field lnum integer
--- @field path string
--- @field file? threadls.ChangedFile

--- Returns where the user is. The cursor is read first, since it may move before the server answers.
--- @async
--- @param chat threadls.Chat
--- @return threadls.Spot
local function locate(chat)
  local win = compare.file_window() or vim.bo.buftype ~= '' and panel.file_window() or 0
  local buf, lnum = api.nvim_win_get_buf(win), api.nvim_win_get_cursor(win)[1]
  local all = changes.fetch(chat)
  if not api.nvim_buf_is_loaded(buf) then
    async.abort()
  end
  local file, path = changes.file_of(all, buf)
  return { all = all, buf = buf, lnum = lnum, path = path, file = file }
end

--- Returns the hunks on the lines of a range or the cursor: the pending ones, or else those that are not reverted.
--- @param spot threadls.Spot
--- @param range? [integer, integer]
--- @return threadls.Hunk[]
local function hunks_at(spot, range)
  local first, last = unpack(range or { spot.lnum, spot.lnum })
  local pending, others = {}, {}
  for _, place in ipairs(places.of(spot.buf, spot.file and spot.file.hunks or {})) do
    local whole = spot.file.status ~= 'modified' or spot.file.binary
    if place.hunk.state ~= 'reverted' and (whole or place.first <= last and first <= place.last) then
      table.insert(place.hunk.state == 'pending' and pending or others, place.hunk)
    end
  end
  if not pending[1] and not others[1] then
    async.abort('there is no change here')
  end
  return pending[1] and pending or others
end

--- @param lnum integer
local function go_to(lnum)
  api.nvim_win_set_cursor(0, { math.max(1, math.min(lnum, api.nvim_buf_line_count(0))), 0 })
  vim.cmd('normal! zv^')
end

--- Goes to the next or previous pending hunk, in any file, and around the end.
--- @async
--- @param chat threadls.Chat
--- @param direction 1|-1
function M.jump(chat, direction)
  local spot, stops = locate(chat), {}
  local before, upto = 0, 0 -- How many stops lie before the cursor, and not after it.
  local passed = false
  for _, file in ipairs(spot.all.files) do
    local here, pending = file == spot.file, changes.pending(file)
    local found = here and places.of(spot.buf, pending)
    passed = passed or here or not spot.file
    for i, hunk in ipairs(pending) do
      table.insert(stops, { file = file, hunk = hunk })
      before = (not passed or found and found[i].last < spot.lnum) and #stops or before
      upto = (not passed or found and found[i].first <= spot.lnum) and #stops or upto
    end
  end
  if not stops[1] then
    async.abort('no change is left to review')
  end
  local index = (direction == 1 and upto or before - 1) % #stops + 1
  local file, hunk = stops[index].file, stops[index].hunk
  if compare.is_here() and file ~= spot.file and not file.binary then
    compare.show(chat, spot.all, file)
  else
    if compare.is_here() and file ~= spot.file then
      compare.close()
    end
    local buf = vim.fn.bufadd(changes.path(spot.all, file))
    vim.bo[buf].buflisted = true
    panel.edit(buf)
  end
  go_to(places.of(0, { hunk })[1].first)
  ui.info(ui.fit(('%d of %d · %s'):format(index, #stops, changes.describe(file, hunk))))
end

--- @async
--- @param chat threadls.Chat
function M.preview(chat)
  local spot = locate(chat)
  local hunk = hunks_at(spot)[1]
  local title = ' ' .. changes.describe(assert(spot.file), hunk) .. ' '
  local lines = vim.list_slice(text.lines(hunk.diff), 2)
  lines[1] = lines[1] or 'No line has changed.'
  local options = { border = 'rounded', title = title, focus_id = 'threadls.hunk', wrap = false }
  local buf = vim.lsp.util.open_floating_preview(lines, '', options)
  local namespace, groups = api.nvim_create_namespace('threadls.hunk'), { ['+'] = 'Added', ['-'] = 'Removed' }
  for row, each in ipairs(api.nvim_buf_get_lines(buf, 0, -1, true)) do
    local mark = { end_col = #each, hl_group = 'Threadls' .. (groups[each:sub(1, 1)] or 'Dim') }
    api.nvim_buf_set_extmark(buf, namespace, row - 1, 0, mark)
  end
end

--- Opens the diff view of this file, or else of one that the user chooses. In the view, it closes that.
--- @async
--- @param chat threadls.Chat
function M.diff(chat)
  if compare.is_here() then
    return compare.close()
  end
  local spot = locate(chat)
  if not spot.all.files[1] then
    async.abort('no file has changed')
  end
  local file = spot.file
    or ui.select('Compare', spot.all.files, function(each)
      return ('%s  (%s)'):format(text.fit(each.path), each.status)
    end)
  compare.show(chat, spot.all, file)
  go_to(spot.file and spot.lnum or (changes.pending(file)[1] or file.hunks[1]).line)
end

M.scopes = { 'hunk', 'file', 'all' }

--- @param spot threadls.Spot
--- @param request threadls.Request
--- @return table[] # The arguments of a keep or a revert, for each that it takes.
local function selections(spot, request)
  local scope = request.text or 'hunk'
  if not vim.list_contains(M.scopes, scope) then
    async.abort(('"%s" is not one of %s'):format(scope, table.concat(M.scopes, ', ')))
  elseif scope == 'all' then
    return { { all = true } }
  elseif not spot.file then
    async.abort('the session has not changed this file')
  elseif scope == 'file' then
    return { { path = spot.file.path } }
  end
  return vim.tbl_map(function(hunk)
    return { hunkId = hunk.id }
  end, hunks_at(spot, request.range))
end

--- @async
--- @param chat threadls.Chat
--- @param request threadls.Request
function M.keep(chat, request)
  local count = 0
  for _, selection in ipairs(selections(locate(chat), request)) do
    count = count + chat:call('keep', selection).hunks
  end
  ui.info('kept ' .. text.count(count, 'change'))
end

--- @async
--- @param chat threadls.Chat
--- @param all threadls.Changes
local function confirm_all(chat, all)
  local body = {}
  for _, file in ipairs(all.files) do
    local count = #changes.pending(file)
    local left = file.unsaved and 'unsaved, so left alone' or file.userSaved and 'saved by you, so left alone'
    local facts = '  ' .. text.facts(text.count(count, 'change'), left)
    body[#body + 1] = count > 0 and line.new({ { text.fit(file.path) }, { facts, 'ThreadlsDim' } }) or nil
  end
  if not body[1] then
    async.abort('no change is left to review')
  end
  panel.confirm(chat, 'Revert all that is not reviewed yet?', body, 'revert')
end

--- @async
--- @param chat threadls.Chat
--- @param request threadls.Request
function M.revert(chat, request)
  local spot = locate(chat)
  for _, selection in ipairs(selections(spot, request)) do
    if selection.all and not request.bang then
      confirm_all(chat, spot.all)
    end
    rewind.restore(chat, 'revert', selection)
  end
end

return M
