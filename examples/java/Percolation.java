import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Percolation P TRIALS: how often open cells join the top of a grid to its bottom, if each is open with chance P. */
public class Percolation {
  private static final int SIDE = 128;

  private static boolean percolates(double chance, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    boolean[] open = new boolean[SIDE * SIDE];
    for (int cell = 0; cell < open.length; cell++) open[cell] = random.nextDouble() < chance;

    // Water is poured on the top row. Each wet cell adds at most four more to try.
    int[] pending = new int[4 * open.length + SIDE];
    int count = 0;
    for (int cell = 0; cell < SIDE; cell++) pending[count++] = cell;
    while (count > 0) {
      int cell = pending[--count];
      if (!open[cell]) continue;
      if (cell >= open.length - SIDE) return true;
      open[cell] = false;
      if (cell >= SIDE) pending[count++] = cell - SIDE;
      if (cell % SIDE > 0) pending[count++] = cell - 1;
      if (cell % SIDE < SIDE - 1) pending[count++] = cell + 1;
      pending[count++] = cell + SIDE;
    }
    return false;
  }

  public static void main(String[] args) {
    double chance = Double.parseDouble(args[0]);
    int trials = Integer.parseInt(args[1]);
    // A parallel stream uses as many threads as the slot has cores.
    long joined = IntStream.range(0, trials).parallel().filter(trial -> percolates(chance, trial)).count();
    System.out.printf(Locale.ROOT, "%.2f %.3f%n", chance, (double) joined / trials);
  }
}
