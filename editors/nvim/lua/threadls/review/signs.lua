--- Marks the hunks that are not reviewed yet, and shows the comments that are not sent yet, in every loaded buffer.
local api = vim.api
local buffers = require('threadls.buffers')
local changes = require('threadls.review.changes')
local places = require('threadls.review.places')
local text = require('threadls.text')

local M = {}

--- Over the usual signs of git, and under those of diagnostics.
local PRIORITY = 9

local namespace = api.nvim_create_namespace('threadls.review')
local drafts_namespace = api.nvim_create_namespace('threadls.comments')

--- The id of each sign's hunk, by buffer and extmark.
--- @type table<integer, table<integer, string>>
local drawn = {}

--- @param place threadls.Place
--- @return string character
--- @return string group
local function sign(place)
  local hunk = place.hunk
  if hunk.state == 'other' then
    return '┆', 'ThreadlsDim'
  elseif hunk.state == 'conflict' then
    return '▌', 'ThreadlsWarning'
  elseif hunk.inserted == 0 and hunk.removed > 0 then
    return place.at_end and '▁' or '▔', 'ThreadlsRemoved'
  end
  return '▌', hunk.removed == 0 and hunk.inserted > 0 and 'ThreadlsAdded' or 'ThreadlsChanged'
end

--- @param buf integer
--- @return threadls.ChangedFile?
--- @return threadls.Draft[]
local function review_of(buf)
  if not (changes.latest and api.nvim_buf_is_loaded(buf) and buffers.is_file(buf)) then
    return nil, {}
  end
  local file, path = changes.file_of(changes.latest, buf)
  return file, vim.tbl_filter(function(draft)
    return draft.path == path
  end, changes.latest.comments)
end

--- @param buf integer
--- @param draft threadls.Draft
local function draw_draft(buf, draft)
  local win = vim.fn.bufwinid(buf)
  local width = math.max((win > 0 and api.nvim_win_get_width(win) or 80) - 10, 20)
  local lines = {}
  local function add(words, group)
    table.insert(lines, { { '┃ ', 'ThreadlsAccent' }, { words, group } })
  end
  for _, paragraph in ipairs(text.lines(draft.text)) do -- Virtual lines do not wrap.
    local row = ''
    for word in paragraph:gmatch('[^%s%c]+') do
      if row ~= '' and api.nvim_strwidth(row .. word) > width then
        add(row, 'ThreadlsItalic')
        row = ''
      end
      row = row .. word .. ' '
    end
    add(row, 'ThreadlsItalic')
  end
  local span = draft.endLine > draft.line and ('lines %d-%d'):format(draft.line, draft.endLine)
  add(text.facts('not sent yet', draft.reverted and 'reverted' or span), 'ThreadlsDim')
  local row = math.max(math.min(draft.reverted and draft.line or draft.endLine, api.nvim_buf_line_count(buf)), 1) - 1
  api.nvim_buf_set_extmark(buf, drafts_namespace, row, 0, { virt_lines = lines })
end

local function draw()
  drawn = {}
  for _, buf in ipairs(api.nvim_list_bufs()) do
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    api.nvim_buf_clear_namespace(buf, drafts_namespace, 0, -1)
    local file, drafts = review_of(buf)
    drawn[buf] = {}
    for _, place in ipairs(file and places.of(buf, changes.open(file)) or {}) do
      local character, group = sign(place)
      local mark = { end_row = place.last - 1, sign_text = character, sign_hl_group = group, priority = PRIORITY }
      drawn[buf][api.nvim_buf_set_extmark(buf, namespace, place.first - 1, 0, mark)] = place.hunk.id
    end
    for _, draft in ipairs(drafts) do
      draw_draft(buf, draft)
    end
  end
end

--- Returns the ids of the hunks that have signs on some lines.
--- @param buf integer
--- @param first integer From 1.
--- @param last integer
--- @return table<string, true>
function M.hunks_on(buf, first, last)
  local ids = {}
  for _, mark in ipairs(api.nvim_buf_get_extmarks(buf, namespace, 0, -1, { details = true })) do
    if mark[2] < last and first - 1 <= mark[4].end_row then
      ids[drawn[buf][mark[1]]] = true
    end
  end
  return ids
end

--- From now on, the signs follow the current chat's session.
function M.watch()
  changes.watch(draw)
  local group, follow = api.nvim_create_augroup('threadls.review', {}), vim.schedule_wrap(changes.follow)
  require('threadls.client').on('connected', changes.refresh)
  require('threadls.sessions').watch(follow)
  api.nvim_create_autocmd('User', { group = group, pattern = { 'ThreadlsOpen', 'ThreadlsClose' }, callback = follow })
  api.nvim_create_autocmd('TabEnter', { group = group, callback = follow })
  api.nvim_create_autocmd({ 'BufReadPost', 'BufWritePost' }, {
    group = group,
    callback = vim.schedule_wrap(function(event)
      local file, drafts = review_of(event.buf)
      if file or drafts[1] then -- Its lines may have moved, which no event of the session tells.
        changes.refresh()
      end
    end),
  })
end

return M
