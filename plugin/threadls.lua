-- Plugin managers look at a repository's root, and the Neovim plugin is in editors/nvim.
local root = debug.getinfo(1, 'S').source:match('^@(.*)[/\\]plugin[/\\]') .. '/editors/nvim'
vim.opt.runtimepath:append(root)
dofile(root .. '/plugin/threadls.lua')
