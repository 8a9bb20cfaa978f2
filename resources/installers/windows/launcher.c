/* Runs `python -m desktop_app` inside this process, so that the taskbar and Task Manager show Polyclinic.
 * With WINDOWED it is Polyclinic.exe, which has no console. Without, it is bin\polyclinic.exe. */
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

#ifdef WINDOWED
#define RUNTIME L"runtime"
#else
#define RUNTIME L"..\\runtime"
#endif

enum { LONGEST_PATH = 32768 };

typedef int python_main(int count, wchar_t **words);

static python_main *load_python(void)
{
    static wchar_t beside[LONGEST_PATH], runtime[LONGEST_PATH];
    if (!GetModuleFileNameW(NULL, beside, LONGEST_PATH - ARRAYSIZE(RUNTIME))) return NULL;
    wcscpy(wcsrchr(beside, L'\\') + 1, RUNTIME);
    if (!GetFullPathNameW(beside, LONGEST_PATH, runtime, NULL) || !AddDllDirectory(runtime)) return NULL;
    HMODULE python = LoadLibraryExW(L"python311.dll", NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    return python ? (python_main *)(void (*)(void))GetProcAddress(python, "Py_Main") : NULL;
}

int wmain(int count, wchar_t **words)
{
    python_main *run = load_python();
    wchar_t **command = calloc((size_t)count + 3, sizeof *command);
    if (!run || !command) {
        const char *message = "Polyclinic cannot start: some of its files are missing or damaged. Install it again.";
#ifdef WINDOWED
        MessageBoxA(NULL, message, "Polyclinic", MB_ICONERROR);
#else
        fprintf(stderr, "%s\n", message);
#endif
        return 1;
    }
    command[0] = words[0], command[1] = L"-m", command[2] = L"desktop_app";
    for (int i = 1; i < count; i++) command[i + 2] = words[i];
    return run(count + 2, command);
}
