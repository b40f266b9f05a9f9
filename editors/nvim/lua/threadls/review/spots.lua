--- Ties an action to the text that the user saw, so that it never falls on other text.
local api = vim.api
local async = require('threadls.async')
local buffers = require('threadls.buffers')
local changes = require('threadls.review.changes')
local compare = require('threadls.review.compare')
local panel = require('threadls.panel')
local places = require('threadls.review.places')
local signs = require('threadls.review.signs')

local M = {}

--- @class threadls.Spot
--- @field all threadls.Changes
--- @field buf integer
--- @field tick integer The buffer's, when the user acted.
--- @field stale boolean The buffer has changed since, or its file had.
--- @field lnum integer The cursor's line.
--- @field first integer The first line of the range, or the cursor's.
--- @field last integer
--- @field marked table<string, true> The ids of the hunks that had signs on those lines.
--- @field path string
--- @field file? threadls.ChangedFile

local STALE = 'the file has changed, so nothing was done; look again'

--- Reads the file again if another program has written it, and reports whether the text is another now.
--- @param buf integer
--- @param tick integer
--- @return boolean
local function has_changed(buf, tick)
  buffers.reload({ api.nvim_buf_get_name(buf) })
  return not api.nvim_buf_is_loaded(buf) or api.nvim_buf_get_changedtick(buf) ~= tick
end

--- Returns the buffer and the line that an action on a file means.
--- @return integer buf
--- @return integer lnum
function M.cursor()
  local win = compare.file_window() or vim.bo.buftype ~= '' and panel.file_window() or 0
  return api.nvim_win_get_buf(win), api.nvim_win_get_cursor(win)[1]
end

--- Returns where the user is. What they see is read first, since that may change before the server answers.
--- @async
--- @param chat threadls.Chat
--- @param range? [integer, integer]
--- @return threadls.Spot
function M.locate(chat, range)
  local buf, lnum = M.cursor()
  local first, last = unpack(range or { lnum, lnum })
  local spot = { buf = buf, lnum = lnum, first = first, last = last, tick = api.nvim_buf_get_changedtick(buf) }
  spot.marked = signs.hunks_on(buf, first, last)
  spot.all = changes.fetch(chat)
  if not api.nvim_buf_is_loaded(buf) then
    async.abort()
  end
  spot.stale = has_changed(buf, spot.tick)
  spot.file, spot.path = changes.file_of(spot.all, buf)
  return spot
end

--- Ends the run if the text is no longer what the user saw.
--- @param spot { buf: integer, tick: integer }
function M.check(spot)
  if not api.nvim_buf_is_loaded(spot.buf) or has_changed(spot.buf, spot.tick) then
    async.abort(STALE)
  end
end

--- Returns the hunks on a spot's lines that are in the first of some states that any is in.
--- @param spot threadls.Spot
--- @param states string[]
--- @return threadls.Hunk[]
local function hunks_in(spot, states)
  M.check(spot)
  local by_state, gone = {}, vim.deepcopy(spot.marked)
  for _, place in ipairs(places.of(spot.buf, spot.file and spot.file.hunks or {})) do
    local hunk, whole = place.hunk, spot.file.status ~= 'modified' or spot.file.binary
    if hunk.state ~= 'reverted' and (whole or place.first <= spot.last and spot.first <= place.last) then
      by_state[hunk.state], gone[hunk.id] = vim.list_extend(by_state[hunk.state] or {}, { hunk }), nil
    end
  end
  if next(gone) then
    async.abort(STALE)
  end
  return by_state[vim.iter(states):find(function(state)
    return by_state[state] ~= nil
  end)] or {}
end

--- Returns the agent's hunks there that are not reviewed yet.
--- @param spot threadls.Spot
--- @return threadls.Hunk[]
function M.open_hunks(spot)
  return hunks_in(spot, { 'pending', 'conflict' })
end

--- Returns the hunks there whose review is the least far, or ends the run.
--- @param spot threadls.Spot
--- @return threadls.Hunk[]
function M.hunks(spot)
  local hunks = hunks_in(spot, { 'pending', 'conflict', 'other', 'kept' })
  if not hunks[1] then
    async.abort('there is no change here')
  end
  return hunks
end

return M
