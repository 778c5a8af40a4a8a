extends Node
## The autoload of `pellets.tscn`.

signal paid

var coins = 0
var items = []
