# frozen_string_literal: true

# RANDOM_GRAPHS=2000 tries more of them, RANDOM_MODELS more layered models, and RANDOM_NESTINGS more gradients through
# loops and branches.
RSpec.describe "random graphs" do
  include CentralDifferences
  include Graphs

  # Three runs, and the variables after each.
  def history(graph, evaluator)
    session = started(evaluator)
    Array.new(3) { |run| [session.run(graph.fetches, feed_dict: graph.feeds(run)), graph.variables.values.map(&:read_value)] }
  end

  passes = %i[prune merge fold simplify fuse reuse winograd]

  Integer(ENV.fetch("RANDOM_GRAPHS", 25)).times do |seed|
    it "are the same on both evaluators, with seed #{seed}", numerics: :ruby do
      graph = RandomGraph.new(seed, portable: true, size: 16)
      expect(history(graph, :rust_evaluator)).to be_values(history(graph, :ruby_evaluator), relative: 1e-9, absolute: 1e-9)
    end

    it "are the same with each pass off, with seed #{seed}", numerics: seed.even? ? :ruby : :tensorflow do
      graph = RandomGraph.new(seed, portable: false)
      error = seed.even? ? 1e-9 : 1e-4
      wanted = with_settings(disabled_passes: passes) { history(graph, :rust_evaluator) }
      [[], *passes].each do |off|
        have = with_settings(disabled_passes: off) { history(graph, :rust_evaluator) }
        expect([off, have]).to be_values([off, wanted], relative: error, absolute: error)
      end
    end
  end

  Integer(ENV.fetch("RANDOM_MODELS", 30)).times do |seed|
    it "of layers have the same gradients with the passes off, with seed #{seed}", numerics: :tensorflow do
      dtype, error = seed.even? ? [:float64, 1e-11] : [:float32, 1e-4]
      model = RandomModel.new(seed, dtype)
      fetches = tf.gradients(model.loss, model.feeds.keys)
      have, wanted = [[], passes].map do |off|
        with_settings(disabled_passes: off) { tf.session(:rust_evaluator).run(fetches, feed_dict: model.feeds).flatten }
      end
      expect(have.zip(wanted).map { |a, b| (a - b).abs }.max).to be < error * wanted.map(&:abs).max
    end
  end

  Integer(ENV.fetch("RANDOM_NESTINGS", 60)).times do |seed|
    it "have right gradients through loops and branches, with seed #{seed}", numerics: seed.even? ? :ruby : :tensorflow do
      graph = RandomNesting.new(seed)
      session = tf.session(:rust_evaluator)
      loss = scalar_of(session, [graph.result], graph.feeds)
      wanted = graph.sources.map { |source| central_differences(session, loss, graph.feeds, source) }
      gradients = tf.gradients(loss, graph.sources)
      [[], passes, [passes[seed % passes.size]]].each do |off|
        expect_close(with_settings(disabled_passes: off) { session.run(gradients, feed_dict: graph.feeds) }, wanted, "without #{off}")
      end
    end
  end
end
