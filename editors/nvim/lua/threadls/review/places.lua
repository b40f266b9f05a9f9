--- Finds hunks in a buffer. The server counts the lines of the saved file, from which a buffer may differ.
local api = vim.api

--- @class threadls.Place
--- @field hunk threadls.Hunk
--- @field first integer From 1. A deletion is on the line after it, or else on the last.
--- @field last integer
--- @field at_end? boolean It is a deletion after the last line.

local M = {}

--- @diagnostic disable-next-line: deprecated
local diff = vim.text.diff or vim.diff -- Neovim 0.11 has only the second.

--- @param buf integer
--- @return [integer, integer, integer, integer][] # Start and count in the file, and in the buffer.
local function differences(buf)
  local file = io.open(api.nvim_buf_get_name(buf), 'rb')
  if not file then
    return {}
  end
  local saved = (file:read('*a') or ''):gsub('[^\n]$', '%0\n')
  file:close()
  local shown = table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), '\n') .. '\n'
  return diff(saved, shown, { result_type = 'indices', ignore_cr_at_eol = true }) --[[@as integer[][] ]]
end

--- @param edits [integer, integer, integer, integer][]
--- @param lnum integer In the file.
--- @return integer # In the buffer.
local function shift(edits, lnum)
  local offset = 0
  for _, edit in ipairs(edits) do
    local from, removed, to, inserted = unpack(edit)
    if lnum < from + (removed == 0 and 1 or 0) then
      break
    elseif lnum < from + removed then
      return to + math.min(lnum - from, math.max(inserted - 1, 0))
    end
    offset = offset + inserted - removed
  end
  return lnum + offset
end

--- @param buf integer A loaded one.
--- @param hunks threadls.Hunk[]
--- @return threadls.Place[]
function M.of(buf, hunks)
  local edits, count = hunks[1] and differences(buf) or {}, api.nvim_buf_line_count(buf)
  return vim.tbl_map(function(hunk)
    local first = math.max(shift(edits, hunk.line), 1)
    local last = math.max(shift(edits, hunk.line + math.max(hunk.inserted, 1) - 1), first)
    return { hunk = hunk, first = math.min(first, count), last = math.min(last, count), at_end = first > count }
  end, hunks)
end

return M
