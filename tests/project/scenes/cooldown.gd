extends RefCounted

var started = Time.get_ticks_msec()
