extends RefCounted
## A wrestler written by rule, to measure the trained ones against. It holds the middle, pushes its
## rival outwards, dashes when that lines up, and brakes before the edge.

const Wrestler := preload("wrestler.gd")
const BRAKING_SECONDS := 0.45
const LEAD_SECONDS := 0.15
const DASH_DISTANCE := 95.0


static func decide(body: Wrestler, rival: Wrestler, ring_radius: float) -> Dictionary:
	var ahead := body.position + body.velocity * BRAKING_SECONDS
	var target := rival.position + (rival.velocity - body.velocity) * LEAD_SECONDS
	var towards := body.position.direction_to(target)
	var distance := body.position.distance_to(rival.position)
	var is_blocked := distance < 60.0 and towards.dot(body.velocity.normalized()) > 0.8
	if ahead.length() > 0.85 * ring_radius and not is_blocked:
		return {"move": -ahead.normalized(), "dash": int(ahead.length() > 1.1 * ring_radius)}
	var has_middle := body.position.length() < rival.position.length()
	if has_middle and (distance < DASH_DISTANCE or body.cooldown == 0.0):
		var is_lined_up := towards.dot(rival.position.normalized()) > 0.6
		return {"move": towards, "dash": int(is_lined_up and distance < DASH_DISTANCE)}
	var is_in_the_way := distance < DASH_DISTANCE and towards.dot(-body.position.normalized()) > 0.7
	if is_in_the_way:
		return {"move": towards, "dash": 1}
	return {"move": (-ahead / 30.0).limit_length(), "dash": 0}
