extends RefCounted
## Lets work that is only for show be skipped in headless training.


## Whether there is a window, or clips are being recorded.
static func is_present() -> bool:
	var arguments := OS.get_cmdline_user_args()
	return (
		DisplayServer.get_name() != "headless" or "record" in arguments or "--record" in arguments
	)
