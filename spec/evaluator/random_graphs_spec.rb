# frozen_string_literal: true

# RANDOM_GRAPHS=2000 tries more of them, RANDOM_MODELS more layered models, and RANDOM_NESTINGS more gradients through
# loops and branches.
RSpec.describe "random graphs" do
  include CentralDifferences
  include Graphs

  passes = %i[prune merge fold simplify fuse reuse winograd]

  # The results of three runs, and the variables after each.
  def history(graph, evaluator = :rust_evaluator)
    session = started(evaluator)
    Array.new(3) do |run|
      results = session.run(graph.fetches, feed_dict: graph.feeds(run))
      [results, graph.variables.values.map(&:read_value)]
    end
  end

  def without(disabled_passes, &) = with_settings(disabled_passes:, &)

  Integer(ENV.fetch("RANDOM_GRAPHS", 25)).times do |seed|
    it "are the same on both evaluators, with seed #{seed}", numerics: :ruby do
      graph = RandomGraph.new(seed, portable: true, size: 16)
      on_rust = history(graph, :rust_evaluator)
      on_ruby = history(graph, :ruby_evaluator)

      expect(on_rust).to be_values(on_ruby, relative: 1e-9, absolute: 1e-9)
    end

    numerics, tolerance = seed.even? ? [:ruby, 1e-9] : [:tensorflow, 1e-4]

    it "are the same with each pass off, with seed #{seed}", numerics: do
      graph = RandomGraph.new(seed, portable: false)
      unoptimized = without(passes) { history(graph) }

      [[], *passes].each do |disabled|
        aggregate_failures("without #{disabled}") do
          optimized = without(disabled) { history(graph) }
          expect(optimized).to be_values(unoptimized, relative: tolerance, absolute: tolerance)
        end
      end
    end
  end

  Integer(ENV.fetch("RANDOM_MODELS", 30)).times do |seed|
    dtype, tolerance = seed.even? ? [:float64, 1e-11] : [:float32, 1e-4]

    it "of layers have the same gradients with the passes off, with seed #{seed}", numerics: :tensorflow do
      model = RandomModel.new(seed, dtype)
      gradients = tf.gradients(model.loss, model.feeds.keys)
      compute = -> { tf.session(:rust_evaluator).run(gradients, feed_dict: model.feeds).flatten }
      optimized = without([], &compute)
      unoptimized = without(passes, &compute)

      bound = tolerance * unoptimized.map(&:abs).max
      outliers = optimized.zip(unoptimized).reject { |have, want| (have - want).abs < bound }
      expect(optimized.size).to eq(unoptimized.size)
      expect(outliers.first(5)).to be_empty
    end
  end

  Integer(ENV.fetch("RANDOM_NESTINGS", 60)).times do |seed|
    numerics = seed.even? ? :ruby : :tensorflow

    it "have right gradients through loops and branches, with seed #{seed}", numerics: do
      graph = RandomNesting.new(seed)
      session = tf.session(:rust_evaluator)
      loss = scalar_of(session, [graph.result], graph.feeds)
      slopes = graph.sources.map { |source| central_differences(session, loss, graph.feeds, source) }
      gradients = tf.gradients(loss, graph.sources)
      one_pass = [passes[seed % passes.size]]

      [[], passes, one_pass].each do |disabled|
        computed = without(disabled) { session.run(gradients, feed_dict: graph.feeds) }
        expect_close(computed, slopes, "without #{disabled}")
      end
    end
  end
end
