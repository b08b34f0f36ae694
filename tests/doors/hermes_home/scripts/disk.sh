echo 'The archive disk is 91% full.'
