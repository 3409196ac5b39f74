# frozen_string_literal: true

require "json"
require_relative "network"

# A Rack application that classifies pictures of clothing. All threads share its one session.
class App
  KINDS = ["T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"].freeze
  BadRequest = Class.new(StandardError)

  def initialize(tensors)
    @images = TensorStream.placeholder(:float32, shape: [nil, Network::PIXELS], name: "images")
    weights = tensors.transform_values { |tensor| TensorStream.constant(tensor) }
    @probabilities = TensorStream.nn.softmax(Network.logits(@images, weights))
    @session = TensorStream.session
    # Weights that do not fit should stop the server from starting, not fail each request.
    classify([[0] * Network::PIXELS])
  end

  def call(env)
    return reply(404, error: "POST to /classify") unless env.values_at("REQUEST_METHOD", "PATH_INFO") == %w[POST /classify]

    reply(200, predictions: classify(images(env["CONTENT_TYPE"], env["rack.input"].read)))
  rescue JSON::ParserError
    reply(400, error: "the body is not JSON")
  rescue BadRequest, TensorStream::ValueError, TensorStream::InvalidArgumentError, TensorStreamRs::LimitError => error
    # The rest of the message is a path on this server.
    reply(400, error: error.message.scrub.sub(/, built at .*/, ""))
  end

  private

  # The session checks the shape and the elements of what it is fed, so nothing here does.
  def images(type, body)
    return JSON.parse(body) unless type == "application/octet-stream"

    TensorStreamRs::Tensor.from_binary(body, shape: [body.bytesize / Network::PIXELS, Network::PIXELS], dtype: :uint8)
  end

  def classify(images)
    @session.run(@probabilities, feed_dict: {@images => images}).map do |probabilities|
      raise BadRequest, "pixels go from 0 to 255" if probabilities.any?(&:nan?)

      probability, kind = probabilities.zip(KINDS).max_by(&:first)
      {kind:, probability:}
    end
  end

  def reply(status, **body) = [status, {"content-type" => "application/json", "x-worker" => Process.pid.to_s}, [JSON.generate(body)]]
end
