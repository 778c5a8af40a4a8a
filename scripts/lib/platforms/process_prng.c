// bcryptprimitives.dll for Wine 8, which lacks it. Rust's standard library takes its random seeds from there.
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) { return RtlGenRandom(bytes, (ULONG)count); }
