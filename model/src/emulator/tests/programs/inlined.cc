// The first instruction of `outer` comes from `square`. A test knows the line numbers.
namespace shapes {
inline long square(long x) { return x * x; }
long outer(long x) { return square(x) + 1; }
}
int main() {}
