int search(int wanted) {
    for (int i = 0; i < 16; i++)
        for (int j = 0; j < 4; j++) {
            if ((integers[i][j] & 15) == wanted) return i * 4 + j;
            if (j > i) break;
        }
    return -1;
}
bool noisy(int x) { put(x); return x > 0; }
void main() {
    ivec4 a = integers[ID];
    put(search(int(ID)));
    int x = 1, y = 2, n = 0;
    do { int t = x; x = y; y = t + y * 3; } while (++n < ID);
    put(x); put(y);
    for (int i = 0; i < 9 && noisy(a.x ^ i << 29) || i < 2; i += noisy(i - 1) ? 2 : 1) {
        switch ((a.y >> i) & 7) {
            case 1: x++;
            case 5: case 6: x *= 3; break;
            case 0: continue;
            default: if (x > 40) break; y--;
            case 2: y ^= x; if (y == 77) return;
        }
        put(x + y);
    }
    while (true) { if (x < 4) break; else x >>= 1; if ((x & 1) == 0) continue; y++; }
    if (a.z > 0) put(1); else if (a.w > 0) put(2); else if (a.x > 0) { put(3); return; } else put(4);
    put(x); put(y);
}
