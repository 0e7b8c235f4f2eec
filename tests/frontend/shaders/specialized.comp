layout(constant_id = 0) const int COUNT = 3;
layout(constant_id = 1) const float SCALE = 0.5;
layout(constant_id = 2) const bool FLIP = false;
layout(constant_id = 7) const uint UNUSED = 9;
const int TWICE = COUNT * 2 + (FLIP ? 1 : 0);
const ivec3 TRIPLE = ivec3(COUNT, TWICE, -COUNT).zyx * 2;
const uint MIXED = uint(COUNT % 4) << 2 | gl_WorkGroupSize.x;
int started = TWICE;
shared float scratch[TWICE + 16];
void main() {
    int own[COUNT];
    for (int i = 0; i < own.length(); i++) own[i] = integers[ID].x + i;
    scratch[ID + TWICE] = reals[ID].x * SCALE;
    barrier();
    put(own[COUNT - 1]); put(scratch[15 - ID + TWICE]); put(started++); put(MIXED);
    if (ID > 3) put(TRIPLE.xyzz); else put(TRIPLE[ID % 3]);
    put(TRIPLE.y / COUNT);
}
