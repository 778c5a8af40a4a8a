extends CharacterBody2D
## A platformer's player, written for a person at the keyboard. It knows nothing of Knack.

signal hurt

const SPEED := 300.0
const ACCELERATION := 2400.0
const JUMP_SPEED := 720.0
const GRAVITY := 1800.0

@onready var _start := position


func _physics_process(delta: float) -> void:
	velocity.y += GRAVITY * delta
	if Input.is_action_just_pressed("ui_up") and is_on_floor():
		velocity.y = -JUMP_SPEED
	var direction := Input.get_axis("ui_left", "ui_right")
	velocity.x = move_toward(velocity.x, direction * SPEED, ACCELERATION * delta)
	if direction != 0.0:
		$Sprite.flip_h = direction < 0.0
	move_and_slide()


func get_hurt() -> void:
	position = _start
	velocity = Vector2.ZERO
	hurt.emit()
