--- Marks the hunks that are not reviewed yet, in every loaded buffer.
local api = vim.api
local buffers = require('threadls.buffers')
local changes = require('threadls.review.changes')
local places = require('threadls.review.places')

local M = {}

--- Over the usual signs of git, and under those of diagnostics.
local PRIORITY = 9

local namespace = api.nvim_create_namespace('threadls.review')

--- @param place threadls.Place
--- @return string character
--- @return string group
local function sign(place)
  local hunk = place.hunk
  if hunk.inserted == 0 and hunk.removed > 0 then
    return place.at_end and '▁' or '▔', 'ThreadlsRemoved'
  end
  return '▌', hunk.removed == 0 and hunk.inserted > 0 and 'ThreadlsAdded' or 'ThreadlsChanged'
end

--- @param buf integer
--- @return threadls.ChangedFile?
local function changed_file(buf)
  return changes.latest
      and api.nvim_buf_is_loaded(buf)
      and buffers.is_file(buf)
      and changes.file_of(changes.latest, buf)
    or nil
end

local function draw()
  for _, buf in ipairs(api.nvim_list_bufs()) do
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    local file = changed_file(buf)
    for _, place in ipairs(file and places.of(buf, changes.pending(file)) or {}) do
      local character, group = sign(place)
      local mark = { end_row = place.last - 1, sign_text = character, sign_hl_group = group, priority = PRIORITY }
      api.nvim_buf_set_extmark(buf, namespace, place.first - 1, 0, mark)
    end
  end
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
      if changed_file(event.buf) then -- Its lines may have moved, which no event of the session tells.
        changes.refresh()
      end
    end),
  })
end

return M
