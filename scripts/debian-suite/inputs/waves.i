/* A light pulse meets a glass disc: Maxwell's equations on a grid, by finite differences in time.
   Each field takes 8 MB, which is four times the last-level cache of `boom`. */
n = 1000;
x = span(-1, 1, n)(, -:1:n);
y = transpose(x);
ez = 1 / (1 + 200 * ((x + 0.3)^2 + y^2));
step = 0.5 / (1 + 1.25 * (x^2 + y^2 < 0.04))(2:-1, 2:-1);
hx = array(0.0, n, n - 1);
hy = array(0.0, n - 1, n);

for (t = 1; t <= 2; t++) {
  hx -= 0.5 * ez(, dif);
  hy += 0.5 * ez(dif, );
  ez(2:-1, 2:-1) += step * (hy(dif, 2:-1) - hx(2:-1, dif));
  write, format = "step %d: field %.9e\n", t, sum(ez);
}
quit;
