import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Counts and sorts words, and is ready once the JVM has compiled that.
 * Truth: Words.main > Words.runFor > Words.rank, which calls the JDK and a lambda.
 */
public final class Words {
    private Words() {}

    static int rank(int seed) {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 2000; i++) {
            counts.merge("word" + (i * seed) % 499, 1, Integer::sum);
        }
        List<String> words = new ArrayList<>(counts.keySet());
        Collections.sort(words, (a, b) -> counts.get(a).equals(counts.get(b)) ? a.compareTo(b) : counts.get(a) - counts.get(b));
        return words.get(0).length();
    }

    static long runFor(double seconds) {
        long sum = 0;
        for (long end = System.nanoTime() + (long) (seconds * 1e9); System.nanoTime() < end; ) {
            sum += rank((int) (sum % 97) + 1);
        }
        return sum;
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 200; i++) {
            runFor(0.01);
        }
        System.out.println("ready");
        System.out.println("sum=" + runFor(Double.parseDouble(arguments[0])));
    }
}
