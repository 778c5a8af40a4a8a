@echo off
rem Runs one of Knack's commands on the project that holds this addon.
rem Usage: addons\knack\knack COMMAND SCENE [OPTIONS]
setlocal DisableDelayedExpansion
for %%F in ("%~dp0..\..") do set "project=%%~fF\."
if not exist "%project%\project.godot" goto no_project
if "%~1"=="" "%~f0" --help
if "%~1"=="help" "%~f0" --help

set "scene="
set "pace=--headless --fixed-fps 60"
set "second=%~2"
if /i "%~x2"==".tscn" set "scene=%~2"
if /i "%~x2"==".scn" set "scene=%~2"
if defined second if "%second:~0,6%"=="uid://" set "scene=%~2"
if "%~1"=="play" set "pace="
for %%A in (%*) do if "%%~A"=="--manual" set "pace="
set "only_tells="
for %%A in (%*) do for %%H in (--help -h --version -V) do if "%%~A"=="%%H" set "only_tells=yes"
if defined only_tells set "scene=res://addons/knack/editor/empty.tscn"
if defined only_tells set "pace=--headless"
if not defined scene goto no_scene

if defined GODOT goto chosen
rem The editor notes its own path in the project.
set "notes=%project%\.godot\editor\project_metadata.cfg"
if exist "%notes%" for /f "usebackq tokens=1,* delims==" %%A in ("%notes%") do if "%%A"=="executable_path" if exist "%%~B" set "GODOT=%%~fB"
if not defined GODOT for %%F in (godot.exe) do set "GODOT=%%~$PATH:F"
:chosen
if not defined GODOT goto no_godot
if not exist "%GODOT%" for %%F in ("%GODOT%.exe" "%GODOT%") do if not "%%~$PATH:F"=="" set "GODOT=%%~$PATH:F"
rem The console wrapper would also wait for whatever Godot has started, such as Android's adb.
set "GODOT=%GODOT:_console.exe=.exe%"
set "GODOT=%GODOT:.console.exe=.exe%"
if not exist "%GODOT%" goto no_godot

set "extension=res://addons/knack/knack.gdextension"
set "list=%project%\.godot\extension_list.cfg"
if exist "%list%" for /f "usebackq" %%A in ("%list%") do if "%%A"=="%extension%" goto imported
if not exist "%project%\.godot" mkdir "%project%\.godot"
rem Without this list, the first import aborts as it exits.
>>"%list%" echo %extension%
"%GODOT%" --headless --path "%project%" --import >"%project%\.godot\knack_import.log" 2>&1
if not "%errorlevel%"=="0" goto not_imported
:imported
"%GODOT%" --headless --path "%project%" --check-only --script res://addons/knack/editor/needs_library.gd >nul 2>&1
if not "%errorlevel%"=="0" goto no_library

rem Godot moves to the project's folder, and relative paths start from this one.
set "PWD=%CD%"
"%GODOT%" %pace% --no-header --path "%project%" "%scene%" -- --knack %*
exit /b %errorlevel%

:no_project
echo knack: this file must be in addons\knack of a Godot project>&2
exit /b 1
:no_scene
echo knack: give a command and then a scene, as in: train res://level.tscn>&2
exit /b 2
:no_godot
echo knack: cannot find Godot; set GODOT to the .exe of Godot 4.5 or later, or open the project in the editor once>&2
exit /b 1
:no_library
echo knack: Godot cannot load Knack's library; it needs Godot 4.5 or later, and a release zip that has this platform>&2
exit /b 1
:not_imported
echo knack: Godot could not import the project; see .godot\knack_import.log in it>&2
exit /b 1
