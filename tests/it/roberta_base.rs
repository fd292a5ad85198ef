//! The real `roberta-base`, against what `scripts/roberta_base_fixture.py` saw `transformers` give.

use catchwise::models::roberta::{Published, Roberta};
use catchwise::models::{Parameters, Snapshot, Tokens};
use catchwise::sources::hub;
use catchwise::tensor::{Device, Pass};
use catchwise::text::Tokenizer;

#[test]
#[ignore = "downloads 500 MB from the model hub"]
fn matches_transformers() {
    let fixture = std::fs::read("tests/fixtures/roberta-base.safetensors").unwrap();
    let expected = Snapshot::from_bytes(&fixture).unwrap().0;
    let folder = hub::fetch("FacebookAI/roberta-base", None).unwrap();
    let tokenizer = Tokenizer::from_checkpoint(&folder).unwrap();
    let (published, device) = (Published::open(&folder).unwrap(), Device::cpu());
    let parameters = Parameters::new(&device);
    let builder = parameters.builder(0).trained(Some(&published));
    let model = Roberta::new(&builder.frozen(true), published.config()).unwrap();

    let long = "with open(path) as file:\n    rows = json.load(file)\n".repeat(20);
    for (index, (text, step)) in [("value = table[\"é\"]", 1), (&long, 51)]
        .iter()
        .enumerate()
    {
        let ids = tokenizer.encode(text, 256).unwrap();
        let as_floats = Vec::from_iter(ids.iter().map(|&id| id as f32));
        assert_eq!(as_floats, expected[&format!("ids.{index}")]);

        let tokens = Tokens::new(&device, &[ids]).unwrap();
        let states = model.forward(&mut Pass::inference(&device), &tokens);
        let states = states.unwrap().values().read().unwrap();
        let found = Vec::from_iter(states.chunks(768).step_by(*step).flatten());
        let expected = &expected[&format!("states.{index}")];
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.into_iter().zip(expected) {
            assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
        }
    }
}
