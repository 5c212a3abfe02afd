// Wine 8 has no bcryptprimitives.dll, from which Go's runtime takes random bytes. This stands in for it.
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, size); }
