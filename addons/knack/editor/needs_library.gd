extends KnackRunFolder
## This compiles only where Godot can load Knack's library. The launchers ask before a command,
## since without the library the game would ignore the command and play for ever.
