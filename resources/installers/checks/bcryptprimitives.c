/* The random numbers that libraries written in Rust ask for. Windows 10 has this DLL, and Wine 8 does not. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *data, SIZE_T size) { return RtlGenRandom(data, (ULONG)size); }
