autocmd BufRead,BufNewFile *.pinn setfiletype pinn
