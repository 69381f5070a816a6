/* fdtd_reload with the curl kept in its register. */
#define NO_RELOAD
#include "fdtd_reload.c"
