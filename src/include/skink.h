#include <skink/types.h>
