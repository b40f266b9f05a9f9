-- As plugin/threadls.lua, for a configuration that calls require('threadls') before plugins load.
local root = debug.getinfo(1, 'S').source:match('^@(.*)[/\\]lua[/\\]') .. '/editors/nvim'
vim.opt.runtimepath:append(root)
return dofile(root .. '/lua/threadls/init.lua')
