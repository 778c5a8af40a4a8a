extends "aim.gd"
## Goes by the wall clock in three ways. This comment's Time.get_ticks_usec() is none of them.

const Cooldown = preload("cooldown.gd")

var cooldown = Cooldown.new()


func _ready():
	super()
	var sound = AudioStreamPlayer.new()
	sound.name = "Fanfare"
	sound.finished.connect(print.bind(Time.get_unix_time_from_system()))
	add_child(sound)
