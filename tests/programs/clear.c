/* Opens a library privately, as Python does CLBlast, and asks the stand-in to clear the caches. */
#include "common.h"

#include <clblast_c.h>
#include <dlfcn.h>

int main(int count, char **arguments) {
    EXPECT(count == 2 && dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL));
    return CLBlastClearCache();
}
