/* A shared object that loads, and is no plugin. */
__attribute__((visibility("default"))) const int stranger = 1;
