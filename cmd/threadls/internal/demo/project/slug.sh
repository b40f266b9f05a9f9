# Prints a title as it would appear in a URL.
echo "$1" |
	tr '[:upper:]' '[:lower:]' |
	tr ' ' '-'
