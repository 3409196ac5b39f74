# frozen_string_literal: true

require_relative "../../examples/fashion_mnist_data"
require_relative "../../examples/server/app"

module Soak
  # Draws requests, and knows their right answers. Those are computed in plain Ruby, so the engine is not its own judge.
  class Requests
    PICTURES = 100
    LAYERS = 3
    TOLERANCE = 1e-4
    BINARY = "application/octet-stream"
    TEXT = "application/json"

    # `expected` holds each picture's probabilities by kind, and is nil if the request is malformed.
    Request = Struct.new(:title, :type, :body, :expected) do
      def right?(status, answer)
        return status == 400 && answer["error"].is_a?(String) unless expected
        return false unless status == 200 && answer["predictions"]&.size == expected.size

        answer["predictions"].zip(expected).all? do |prediction, probabilities|
          [probabilities[prediction["kind"]], prediction["probability"]].all? { |value| value && (value - probabilities.values.max).abs <= TOLERANCE }
        end
      end
    end

    def initialize(model_file)
      pictures = FashionMnist.test.first[0...PICTURES].reshape(PICTURES, -1).to_a
      weights = TensorStreamRs::Model.load(model_file).predict({}, output_names: %w[kernel bias].product([*0...LAYERS]).map(&:join))
      layers = Array.new(LAYERS) { |layer| weights["kernel#{layer}"].transpose.zip(weights["bias#{layer}"]) }
      @pictures = pictures.map { |pixels| [pixels.pack("C*"), JSON.generate(pixels), probabilities(pixels, layers)] }
      @malformed = malformed(pictures.first)
    end

    def draw(random)
      case random.rand(10)
      when 0 then @malformed.sample(random:)
      when 1..3
        _, texts, expected = @pictures.sample(random.rand(1..3), random:).transpose
        Request.new("#{texts.size} pictures in JSON", TEXT, "[#{texts.join(",")}]", expected)
      else
        bytes, _, expected = @pictures.sample(random.rand(1..[1, 4, 64].sample(random:)), random:).transpose
        Request.new("#{bytes.size} pictures in binary", BINARY, bytes.join, expected)
      end
    end

    private

    def probabilities(pixels, layers)
      logits = layers.reduce(pixels.map { |pixel| pixel / 255.0 }) do |inputs, units|
        active = inputs.each_index.select { |index| inputs[index].positive? }
        units.map { |kernel, bias| active.sum(bias) { |index| inputs[index] * kernel[index] } }
      end
      odds = logits.map { |logit| Math.exp(logit - logits.max) }
      App::KINDS.zip(odds.map { |share| share / odds.sum }).to_h
    end

    def malformed(pixels)
      values = {
        "ragged rows" => [pixels, pixels.drop(1)], "a short row" => [pixels.drop(1)], "no batch axis" => pixels,
        "an axis too many" => [[pixels]], "a null pixel" => [[nil, *pixels.drop(1)]], "a text pixel" => [[*pixels.drop(1), "7"]],
        "a list for a pixel" => [[*pixels.drop(1), [7]]], "pixels beyond float32" => [[1e300] * pixels.size],
        "null" => nil, "a number" => 7, "a text" => "coat", "an object" => {"images" => [pixels]},
        "50 axes" => 50.times.reduce(0) { |inner, _| [inner] }
      }
      texts = values.transform_values { |value| JSON.generate(value) }.merge("no body" => "", "cut JSON" => "[[1, 2", "no JSON" => "\xFF\x00".b)
      texts.map { |title, text| Request.new(title, TEXT, text) } +
        [pixels.drop(1), pixels + [0]].map { |bytes| Request.new("#{bytes.size} bytes", BINARY, bytes.pack("C*")) }
    end
  end
end
