"""`command_path.py add|remove FOLDER` edits the user's PATH. NSIS would cut a long one off at 1,024 characters."""

import sys
import winreg

action, folder = sys.argv[1:]
with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
    try:
        path, kind = winreg.QueryValueEx(key, "Path")
    except FileNotFoundError:
        path, kind = "", winreg.REG_EXPAND_SZ
    folders = [each for each in path.split(";") if each.lower() != folder.lower()] if path else []
    if action == "add":
        folders.append(folder)
    winreg.SetValueEx(key, "Path", 0, kind, ";".join(folders))
